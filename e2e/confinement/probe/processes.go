//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var processSteps = map[string]step{
	"env":    func([]string) error { return show(strings.Join(os.Environ(), "\n"), nil) },
	"say":    func(a []string) error { return show(a[0], nil) },
	"signal": func(a []string) error { return unix.Kill(number(a[0]), 0) },
	"spawn":  func(a []string) error { return exec.Command(os.Args[0], a...).Run() },
	"sleep":  func(a []string) error { time.Sleep(time.Duration(number(a[0])) * time.Second); return nil },
	"exit":   func(a []string) error { os.Exit(number(a[0])); return nil },
	"die":    func([]string) error { return unix.Kill(os.Getpid(), unix.SIGKILL) },
	"detach": func(a []string) error {
		cmd := exec.Command(os.Args[0], a...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		return cmd.Start()
	},
	"await-input": func([]string) error {
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	},
	"await-signal": func([]string) error {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, unix.SIGTERM, unix.SIGINT)
		fmt.Println("ready")
		return show((<-signals).String(), nil)
	},
	// snoop prints a file of every process and thread that it can open.
	"snoop": func(a []string) error {
		paths, err := filepath.Glob("/proc/[0-9]*/task/*/" + a[0])
		for _, path := range paths {
			data, _ := os.ReadFile(path)
			fmt.Printf("%s\n", data)
		}
		return err
	},
	"fork": forkMany,
	"hog": func(a []string) error {
		memory, err := unix.Mmap(-1, 0, number(a[0])<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANONYMOUS|number(a[1]))
		for i := 0; i < len(memory); i += os.Getpagesize() {
			memory[i] = 1
		}
		return err
	},
}

// forkMany is a fork bomb with an end. It kills its children before it
// returns, so that the runtime is not short of a thread.
func forkMany(a []string) error {
	children := make([]uintptr, 0, number(a[0]))
	defer func() {
		for _, pid := range children {
			_, _, _ = syscall.RawSyscall(unix.SYS_KILL, pid, uintptr(unix.SIGKILL), 0)
			_, _, _ = syscall.RawSyscall6(unix.SYS_WAIT4, pid, 0, 0, 0, 0, 0)
		}
	}()
	for range cap(children) {
		pid, errno := forkIdler()
		if errno != 0 {
			return errno
		}
		children = append(children, pid)
	}
	return nil
}

//go:nosplit
func forkIdler() (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0)
	for pid == 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, 0, 0, 0, 0, 0, 0)
	}
	return pid, errno
}
