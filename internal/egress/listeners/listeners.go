// Package listeners keeps track of the ports on which Bulkhead processes
// listen, so that no rule can lead a sandbox to one.
//
// Each listener holds a lock on an empty file in the state folder, named
// v1-PORT-RANDOM. The lock ends with its process, however that ends.
package listeners

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// mine counts this process's listeners by port.
var mine struct {
	sync.Mutex
	ports map[uint16]int
}

// Listen is net.Listen for TCP, with the port on record until the listener is
// closed. With no state folder, only this process knows of it.
func Listen(d dirs.Dirs, address string) (net.Listener, error) {
	if d.State == "" {
		l, err := listen(address)
		if err != nil {
			return nil, err
		}
		return l, nil
	}
	dir := Folder(d)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Has waits for this lock, so it never finds a port open and not yet on record.
	turn := flock.New(filepath.Join(dir, "lock"))
	if err := turn.Lock(); err != nil {
		return nil, err
	}
	defer turn.Close()
	sweep(dir)
	l, err := listen(address)
	if err != nil {
		return nil, err
	}
	l.entry = flock.New(filepath.Join(dir, prefix(l.port)+rand.Text()))
	if err := l.entry.Lock(); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

type listener struct {
	net.Listener
	port  uint16
	entry *flock.Flock
	once  sync.Once
}

func listen(address string) (*listener, error) {
	mine.Lock()
	defer mine.Unlock()
	network := "tcp"
	if ap, err := netip.ParseAddrPort(address); err == nil && ap.Addr().Is4() {
		network = "tcp4" // else 0.0.0.0 would mean IPv6 too
	}
	ln, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	l := &listener{Listener: ln, port: ln.Addr().(*net.TCPAddr).AddrPort().Port()}
	if mine.ports == nil {
		mine.ports = map[uint16]int{}
	}
	mine.ports[l.port]++
	return l, nil
}

func (l *listener) Close() error {
	err := l.Listener.Close()
	l.once.Do(func() {
		mine.Lock()
		mine.ports[l.port]--
		mine.Unlock()
		if l.entry != nil {
			l.entry.Close()
			os.Remove(l.entry.Path())
		}
	})
	return err
}

// Mine reports whether this process listens on port.
func Mine(port uint16) bool {
	mine.Lock()
	defer mine.Unlock()
	return mine.ports[port] > 0
}

// Has reports whether any Bulkhead process that shares the state folder listens on port.
func Has(d dirs.Dirs, port uint16) (bool, error) {
	ports, err := Ports(d)
	if slices.Contains(ports, port) {
		return true, nil
	}
	return false, err
}

// Ports lists, in order, the ports of all Bulkhead processes that share the state folder.
func Ports(d dirs.Dirs) (ports []uint16, err error) {
	if d.State != "" {
		ports, err = recorded(Folder(d))
	}
	mine.Lock()
	defer mine.Unlock()
	for port, n := range mine.ports {
		if n > 0 {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), err
}

func recorded(dir string) (ports []uint16, err error) {
	turn := flock.New(filepath.Join(dir, "lock"), flock.SetFlag(os.O_RDONLY))
	if err := turn.RLock(); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer turn.Close()
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		var port uint16
		if _, err := fmt.Sscanf(e.Name(), "v1-%d-", &port); err == nil && held(filepath.Join(dir, e.Name())) {
			ports = append(ports, port)
		}
	}
	return ports, err
}

// held takes a file that it can't test for a live one.
func held(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// sweep removes what killed processes left.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if path := filepath.Join(dir, e.Name()); strings.HasPrefix(e.Name(), "v1-") && !held(path) {
			os.Remove(path)
		}
	}
}

// Folder changes whenever a listener opens or closes.
func Folder(d dirs.Dirs) string { return filepath.Join(d.Operator().State, "listeners") }

func prefix(port uint16) string { return fmt.Sprintf("v1-%d-", port) }
