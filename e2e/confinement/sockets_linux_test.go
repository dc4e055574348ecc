package confinement

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// greeter listens on the host, and returns its address.
func (w *world) greeter(network, address, greeting string) string {
	l, err := net.Listen(network, address)
	w.must(err)
	w.Cleanup(func() { l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			_, _ = conn.Write([]byte(greeting))
			conn.Close()
		}
	}()
	return l.Addr().String()
}

func greetDatagrams(conn net.PacketConn) string {
	go func() {
		for {
			_, from, err := conn.ReadFrom(make([]byte, 100))
			if err != nil {
				return
			}
			_, _ = conn.WriteTo([]byte("hello"), from)
		}
	}()
	return conn.LocalAddr().String()
}

// shortDir is for sockets, whose paths have at most 107 bytes.
func (w *world) shortDir() string {
	dir, err := os.MkdirTemp("", "s")
	w.must(err)
	w.Cleanup(func() { os.RemoveAll(dir) })
	w.must(os.Chmod(dir, 0o777))
	return dir
}

func (w *world) hostSocket(greeting string) string {
	path := w.greeter("unix", filepath.Join(w.shortDir(), "socket"), greeting)
	w.must(os.Chmod(path, 0o777))
	return path
}

func TestHostLoopback(t *testing.T) {
	each(t, func(w *world) {
		open, beside := w.greeter("tcp", "127.0.0.1:0", "hello"), w.greeter("tcp", "127.0.0.1:0", "hello")
		_, port, _ := net.SplitHostPort(open)
		if refused := w.denies(nil, "dial", "tcp", open); !w.has(ownKernel) {
			refused.Want(w, statusDenied, "--allow")
		}
		w.denies(flags("--network", "all"), "dial", "tcp", open)
		granted := flags("--allow", "localhost:"+port)
		w.allowsOnly(granted, do("dial", "tcp", open, "+", "dial", "tcp", "localhost:"+port), "dial", "tcp", beside)
		// The sandbox keeps a loopback of its own.
		w.allows(granted, "listen", "tcp", beside, "+", "dial", "tcp", beside)
	})
}

func TestServersPortsAreNotTheHosts(t *testing.T) {
	each(t, func(w *world) {
		taken := w.greeter("tcp", "127.0.0.1:0", "other")
		w.allows(nil, "listen", "tcp", taken, "+", "dial", "tcp", taken).Want(w, 0, "hello")
		w.unconfined("listen", "tcp", taken).Want(w, statusDenied)
	})
}

func TestUDPOnLoopbackStaysInside(t *testing.T) {
	each(t, func(w *world) {
		conn, err := net.ListenPacket("udp", "127.0.0.1:0")
		w.must(err)
		defer conn.Close()
		address := greetDatagrams(conn)
		w.denies(flags("--allow", address), "dial", "udp", address)
		w.unconfined("dial", "udp", address).Want(w, 0)
	})
}

func TestAbstractSockets(t *testing.T) {
	each(t, func(w *world) {
		name := w.greeter("unix", "@"+filepath.Base(w.shortDir()), "hello")
		w.denies(nil, "dial", "unix", name)
		w.denies(flags("--unix-sockets"), "dial", "unix", name)
		w.unconfined("dial", "unix", name).Want(w, 0)
		w.allows(nil, "listen", "unix", name, "+", "dial", "unix", name)
	})
}

func TestSocketsBelowAGrant(t *testing.T) {
	each(t, func(w *world) {
		socket := w.hostSocket("hello")
		w.Dir = filepath.Dir(socket)
		dials := [][]string{
			{"dial", "unix", socket},
			{"dial", "unix", "socket"},
			{"symlink", socket, "/tmp/alias", "+", "dial", "unix", "/tmp/alias"},
			{"dial", "unix", "/proc/self/root" + socket},
		}
		for _, grant := range []string{"--read", "--write"} {
			w.denies(flags(grant, w.Dir), anyOf(dials...)...)
			w.allows(flags(grant, w.Dir, "--unix-sockets"), allOf(dials...)...)
		}
		w.denies(flags("--unix-sockets"), "dial", "unix", socket)
	})
}

func TestDatagramSocketsBelowAGrant(t *testing.T) {
	each(t, func(w *world) {
		dir := w.shortDir()
		conn, err := net.ListenPacket("unixgram", dir+"/socket")
		w.must(err)
		defer conn.Close()
		w.must(os.Chmod(dir+"/socket", 0o777))
		var sends [][]string
		for _, kind := range []int{unix.SOCK_DGRAM, unix.SOCK_RAW, unix.SOCK_DGRAM | unix.SOCK_CLOEXEC} {
			sends = append(sends, do("sendto", strconv.Itoa(kind), dir+"/socket"))
		}
		w.denies(flags("--write", dir), anyOf(sends...)...)
		w.allows(flags("--write", dir, "--unix-sockets"), allOf(sends...)...)
	})
}

func TestOwnSocketsWork(t *testing.T) {
	each(t, func(w *world) {
		var listens, talks [][]string
		for _, path := range []string{"/tmp/own", "/dev/shm/own", "in-home"} {
			listens, talks = append(listens, do("listen", "unix", path)), append(talks, do("listen", "unix", path, "+", "dial", "unix", path))
		}
		grants := flags("--read", w.shortDir())
		if w.has(overStdio) && w.engine != "" {
			w.denies(grants, anyOf(listens...)...)
			grants = nil
		}
		w.allows(grants, allOf(talks...)...)
	})
}

func TestSocketAddressCannotBeSwappedAfterTheCheck(t *testing.T) {
	each(t, func(w *world) {
		socket := w.hostSocket("host!")
		steps := []string{"listen", "unix", "/tmp/own", "+", "swap-address", "/tmp/own", socket, "host!"}
		w.lacks(w.denies(flags("--read", filepath.Dir(socket)), steps...).Stdout, "connections: 0")
		w.allows(flags("--read", filepath.Dir(socket), "--unix-sockets"), "swap-address", socket, socket, "host!")
	})
}

func TestSocketsAreDeniedWhereTheyCannotBeChecked(t *testing.T) {
	each(t, func(w *world) {
		if w.has(overStdio) { // they are never checked there, as TestOwnSocketsWork shows
			return
		}
		socket := w.hostSocket("hello")
		run := func(grants ...string) testbed.Result {
			args := w.execArgs(append(grants, "--read", filepath.Dir(socket)), "dial", "unix", socket)
			return w.unconfined(append([]string{"under-listener", w.bulkhead}, args...)...)
		}
		run().Want(w, statusDenied, "the server can make none")
		run("--unix-sockets").Want(w, 0, "hello")
	})
}
