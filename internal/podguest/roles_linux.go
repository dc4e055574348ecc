package podguest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/stdioguest"
)

const (
	// holdSocket, like the guest's, is abstract: it belongs to the pod's network, and is closed before the server starts.
	holdSocket = "@bulkhead-hold"
	// lingering lets the runtime report a helper's exit before its container's end kills it.
	lingering = 100 * time.Millisecond
)

func init() {
	if len(os.Args) < 3 || os.Args[1] != Arg {
		return
	}
	if err := play(os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(fault.From(err).Exit)
	}
	os.Exit(0)
}

func play(role string, args []string) error {
	switch {
	case role == Nothing:
		return nil
	case role == Package && len(args) >= 5:
		return Baked{args[0], args[1], args[2], args[3], args[4] == "guess"}.execute(args[5:])
	case role == Prove && len(args) == 1:
		return held(func() error { return newProver(args[0]).prove(os.Stdin, os.Stdout) })
	case role == Relay:
		return held(relay)
	case os.Getpid() != 1:
	case role == Hold:
		return hold()
	case role == Prepare:
		if err := install(); err != nil {
			return err
		}
		return hold()
	case role == Unplug:
		return errors.Join(unplug(), install())
	}
	return fmt.Errorf("%s %s is for a pod that Bulkhead made", Arg, role)
}

func install() error {
	from, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(GuestPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o555)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// hold ends as its one helper does, or when none comes.
func hold() error {
	conn, err := stdioguest.AcceptOne(holdSocket)
	if err != nil {
		return err
	}
	defer conn.Close()
	succeeded, _ := io.ReadAll(io.LimitReader(conn, 1))
	time.Sleep(lingering)
	if len(succeeded) == 0 {
		return errors.New("the gateway gave this pod up")
	}
	return nil
}

// held runs a helper, and passes its outcome to the container's first process.
func held(helper func() error) error {
	conn, err := dial(holdSocket)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := helper(); err != nil {
		return err
	}
	_, err = conn.Write([]byte{1})
	return err
}

// dial waits for a listener whose container has only just started.
func dial(name string) (*net.UnixConn, error) {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: name})
		if err == nil || time.Now().After(deadline) {
			return conn, err
		}
	}
}

// relay returns once the guest has ended, which it does when the gateway's side closes.
func relay() error {
	guest, err := dial(stdioguest.PodSocket)
	if err != nil {
		return err
	}
	defer guest.Close()
	go func() {
		_, _ = io.CopyBuffer(struct{ io.Writer }{guest}, struct{ io.Reader }{os.Stdin}, make([]byte, 64<<10))
		_ = guest.CloseWrite()
	}()
	_, _ = io.CopyBuffer(struct{ io.Writer }{os.Stdout}, struct{ io.Reader }{guest}, make([]byte, 64<<10))
	return nil
}
