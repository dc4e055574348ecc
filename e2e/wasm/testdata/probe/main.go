// Probe is built for wasip1, and does what its arguments say. Steps are joined
// by "+". It exits with 10 at the first step that fails.
package main

import (
	"crypto/rand"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

var steps = map[string]func(a []string) error{
	"read":     func(a []string) error { return show(os.ReadFile(os.ExpandEnv(a[0]))) },
	"write":    func(a []string) error { return os.WriteFile(os.ExpandEnv(a[0]), []byte("written"), 0o644) },
	"mkdir":    func(a []string) error { return os.Mkdir(a[0], 0o755) },
	"remove":   func(a []string) error { return os.RemoveAll(a[0]) },
	"rename":   func(a []string) error { return os.Rename(a[0], a[1]) },
	"link":     func(a []string) error { return os.Link(a[0], a[1]) },
	"symlink":  func(a []string) error { return os.Symlink(a[0], a[1]) },
	"readlink": func(a []string) error { return show(os.Readlink(a[0])) },
	"truncate": func(a []string) error { return os.Truncate(a[0], 0) },
	"touch":    func(a []string) error { return os.Chtimes(a[0], time.Unix(1, 0), time.Unix(1, 0)) },
	"pwd":      func([]string) error { return show(os.Getwd()) },
	"env":      func([]string) error { return show(strings.Join(os.Environ(), "\n"), nil) },
	"now":      func([]string) error { return show(strconv.FormatInt(time.Now().Unix(), 10), nil) },
	"random":   func([]string) error { return show(rand.Text(), nil) },
	"stat": func(a []string) error {
		_, err := os.Stat(a[0])
		return err
	},
	"cat": func([]string) error {
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	},
	"list": func(a []string) error {
		entries, err := os.ReadDir(a[0])
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return show(strings.Join(names, " "), err)
	},
}

func show[T string | []byte](text T, err error) error {
	os.Stdout.WriteString(string(text) + "\n")
	return err
}

func main() {
	for args := os.Args[1:]; len(args) > 0; {
		end := slices.Index(args, "+")
		if end < 0 {
			end = len(args)
		}
		if err := steps[args[0]](args[1:end]); err != nil {
			os.Stderr.WriteString(err.Error() + "\n")
			os.Exit(10)
		}
		args = args[min(end+1, len(args)):]
	}
}
