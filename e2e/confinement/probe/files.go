//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

var fileSteps = map[string]step{
	"read":    func(a []string) error { return show(os.ReadFile(os.ExpandEnv(a[0]))) },
	"write":   func(a []string) error { return os.WriteFile(os.ExpandEnv(a[0]), []byte("written"), 0o644) },
	"mkdir":   func(a []string) error { return os.MkdirAll(a[0], 0o755) },
	"remove":  func(a []string) error { return os.RemoveAll(a[0]) },
	"rename":  func(a []string) error { return os.Rename(a[0], a[1]) },
	"link":    func(a []string) error { return os.Link(a[0], a[1]) },
	"symlink": func(a []string) error { return os.Symlink(a[0], a[1]) },
	"chmod":   func(a []string) error { return unix.Chmod(a[0], uint32(number(a[1]))) },
	"fchmod":  func(a []string) error { return unix.Fchmod(number(a[0]), uint32(number(a[1]))) },
	"pwd":     func([]string) error { return show(os.Getwd()) },
	"create": func(a []string) error {
		_, err := unix.Open(a[0], unix.O_CREAT|unix.O_WRONLY, uint32(number(a[1])))
		return err
	},
	"read-fd": func(a []string) error {
		data := make([]byte, 100)
		n, err := unix.Pread(number(a[0]), data, 0)
		return show(data[:max(n, 0)], err)
	},
	"open-at": func(a []string) error {
		_, err := unix.Openat(number(a[0]), a[1], unix.O_RDONLY, 0)
		return err
	},
	"list": func(a []string) error {
		entries, err := os.ReadDir(a[0])
		for _, entry := range entries {
			fmt.Println(entry.Name())
		}
		return err
	},
	"fill": func(a []string) error {
		f, err := os.Create(a[0])
		for i := 0; i < number(a[1]) && err == nil; i++ {
			_, err = f.Write(make([]byte, 1<<20))
		}
		return errors.Join(err, f.Close())
	},
}
