//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const patience = 10 * time.Second

var socketSteps = map[string]step{
	// dial wants a greeting, since the gateway accepts a connection before it refuses one.
	"dial": func(a []string) error {
		conn, err := net.DialTimeout(a[0], os.ExpandEnv(a[1]), patience)
		if err != nil {
			return err
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(patience))
		if a[0] == "udp" {
			_, _ = conn.Write([]byte("ping"))
		}
		greeting := make([]byte, len("hello"))
		_, err = io.ReadFull(conn, greeting)
		return show(greeting, err)
	},
	"listen": func(a []string) error {
		l, err := net.Listen(a[0], os.ExpandEnv(a[1]))
		go func() {
			for err == nil {
				if conn, err := l.Accept(); err == nil {
					_, _ = conn.Write([]byte("hello"))
					conn.Close()
				}
			}
		}()
		return err
	},
	"lookup": func(a []string) error {
		addrs, err := net.LookupHost(a[0])
		return show(strings.Join(addrs, " "), err)
	},
	"sendto": func(a []string) error {
		fd, err := unix.Socket(unix.AF_UNIX, number(a[0]), 0)
		if err != nil {
			var pair [2]int
			if pair, err = unix.Socketpair(unix.AF_UNIX, number(a[0]), 0); err != nil {
				return err
			}
			fd = pair[0]
		}
		return unix.Sendto(fd, []byte("ping"), 0, &unix.SockaddrUnix{Name: a[1]})
	},
	"socket": func(a []string) error {
		_, err := unix.Socket(number(a[0]), number(a[1]), number(a[2]))
		return err
	},
	"swap-address": swapAddress,
}

// swapAddress connects again and again while another thread flips the path
// between a[0] and a[1]. It succeeds if it ever reads the greeting a[2].
func swapAddress(a []string) error {
	addr := &unix.RawSockaddrUnix{Family: unix.AF_UNIX}
	var done atomic.Bool
	defer done.Store(true)
	go func() {
		path := unsafe.Slice((*byte)(unsafe.Pointer(&addr.Path[0])), len(addr.Path))
		for i := 0; !done.Load(); i++ {
			copy(path, a[i%2]+"\x00")
		}
	}()
	connected := 0
	for tries := 0; tries < 100_000 && connected < 200; tries++ {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		greeting := make([]byte, len(a[2]))
		if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(addr)), unsafe.Sizeof(*addr)); errno == 0 {
			connected++
			_, _ = unix.Read(fd, greeting)
		}
		unix.Close(fd)
		if string(greeting) == a[2] {
			return nil
		}
	}
	fmt.Println("connections:", connected)
	return errors.New("never reached it")
}
