// Command crowd makes CONNECTS connects to a socket of its own whose queue is
// full, and accepts them once REFUSALS have failed with EAGAIN.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

func main() {
	connects, _ := strconv.Atoi(os.Args[1])
	refusals, _ := strconv.Atoi(os.Args[2])
	time.AfterFunc(time.Minute, func() { panic("too few connects were refused") })
	address, listener := &syscall.SockaddrUnix{Name: filepath.Join(os.TempDir(), "crowd")}, socket()
	must(errors.Join(syscall.Bind(listener, address), syscall.Listen(listener, 0), syscall.Connect(socket(), address)))
	ended := make(chan error, connects)
	for range connects {
		go func() { ended <- syscall.Connect(socket(), &syscall.SockaddrUnix{Name: address.Name}) }()
	}
	connected, refused := 0, 0
	for range connects {
		if refused >= refusals {
			_, _, err := syscall.Accept(listener)
			must(err)
		}
		if err := <-ended; errors.Is(err, syscall.EAGAIN) {
			refused++
		} else {
			must(err)
			connected++
		}
	}
	fmt.Println(connected, "connected,", refused, "refused")
}

func socket() int {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	must(err)
	return fd
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
