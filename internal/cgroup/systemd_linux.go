package cgroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"
)

// patience is how long systemd may take to make a scope.
const patience = 10 * time.Second

func systemdRuns() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

func isUnit(dir string) bool {
	ext := filepath.Ext(dir)
	return ext == ".service" || ext == ".scope" || ext == ".slice"
}

// isDelegated reads the mark that systemd 251 and later leave on a unit with Delegate=yes.
func isDelegated(dir string) bool {
	var value [1]byte
	n, err := unix.Getxattr(dir, "user.delegate", value[:])
	return err == nil && n == 1 && value[0] == '1'
}

// delegatedScope has systemd put the guest in a scope that is ours to divide,
// and returns its folder. systemd removes all of it when the guest ends.
func delegatedScope(ctx context.Context, own position, guest func() (int, error), controllers []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := dialSystemd(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	pid, err := guest()
	if err != nil {
		return "", err
	}
	unit := nameOf(newID()) + ".scope"
	if err := startScope(ctx, conn, unit, sliceOf(own.paths[unified], os.Geteuid()), pid); err != nil {
		return "", fmt.Errorf("systemd made no scope: %w", cmp.Or(ctx.Err(), err))
	}
	moved, err := own.of(strconv.Itoa(pid))
	if err != nil {
		return "", err
	}
	scope, err := moved.find(unified)
	if err != nil {
		return "", err
	}
	if filepath.Base(scope.dir) != unit {
		return "", errors.New("systemd did not move the sandbox to its scope")
	}
	if err := moveToLeaf(scope.dir, "guest", strconv.Itoa(pid)); err != nil {
		return "", err
	}
	return scope.dir, enable(scope.dir, controllers)
}

// sliceOf names the innermost slice of a cgroup path that uid's manager runs, so
// that the scope stays under the limits of the caller's slices. It is empty if
// there is none, which leaves the choice to systemd.
func sliceOf(path string, uid int) (slice string) {
	if uid != 0 {
		_, path, _ = strings.Cut(path, fmt.Sprintf("/user@%d.service/", uid))
	}
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		if !strings.HasSuffix(name, ".slice") {
			break
		}
		// systemd puts "_" before a name that could be taken for a cgroup's file.
		slice = strings.TrimPrefix(name, "_")
	}
	return slice
}

// dialSystemd connects to this user's manager itself, which needs no bus.
func dialSystemd(ctx context.Context) (*dbus.Conn, error) {
	uid := strconv.Itoa(os.Geteuid())
	// Not $XDG_RUNTIME_DIR, which MCP clients leave out and su leaves wrong.
	path := "/run/user/" + uid + "/systemd/private"
	if uid == "0" {
		path = "/run/systemd/private"
	}
	socket, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, fmt.Errorf("no systemd manager runs for this user: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	if !samePIDs(socket.(*net.UnixConn)) {
		return nil, errors.New("systemd runs outside this PID namespace")
	}
	conn, err := dbus.NewConn(socket, dbus.WithContext(ctx))
	if err == nil {
		err = conn.Auth([]dbus.Auth{dbus.AuthExternal(uid)})
	}
	if err != nil {
		return nil, fmt.Errorf("systemd does not answer: %w", cmp.Or(ctx.Err(), err))
	}
	return conn, nil
}

// samePIDs reports whether the peer is visible from this PID namespace. If not,
// it would take the guest's number for that of some other process.
func samePIDs(socket *net.UnixConn) (same bool) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
			same = err == nil && peer.Pid != 0
		})
	}
	return same
}

func startScope(ctx context.Context, conn *dbus.Conn, unit, slice string, pid int) error {
	type property struct {
		Name  string
		Value dbus.Variant
	}
	type auxiliary struct {
		Name       string
		Properties []property
	}
	properties := []property{
		{"Description", dbus.MakeVariant("Bulkhead sandbox")},
		{"PIDs", dbus.MakeVariant([]uint32{uint32(pid)})},
		{"Delegate", dbus.MakeVariant(true)},
		{"CollectMode", dbus.MakeVariant("inactive-or-failed")},
	}
	if slice != "" {
		properties = append(properties, property{"Slice", dbus.MakeVariant(slice)})
	}
	// A direct connection gets every signal without subscribing.
	signals := make(chan *dbus.Signal, 64)
	conn.Signal(signals)
	const manager = "org.freedesktop.systemd1.Manager"
	call := conn.Object("org.freedesktop.systemd1", "/org/freedesktop/systemd1").
		CallWithContext(ctx, manager+".StartTransientUnit", 0, unit, "fail", properties, []auxiliary{})
	if call.Err != nil {
		return call.Err
	}
	// The channel is closed with the connection, and that with the context.
	for signal := range signals {
		if signal.Name != manager+".JobRemoved" || len(signal.Body) != 4 || signal.Body[2] != unit {
			continue
		}
		if result := signal.Body[3]; result != "done" {
			return fmt.Errorf("its job ended as %q", result)
		}
		return nil
	}
	return dbus.ErrClosed
}
