package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func read(dir, name string) (string, error) {
	data, err := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(data)), err
}

// write never creates: a missing file means a missing feature.
func write(dir, name, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(value)
	return err
}

// set writes a limit and reads it back.
func set(dir, name, value string) error {
	if err := write(dir, name, value); err != nil {
		return err
	}
	got, err := read(dir, name)
	if err == nil && got != value {
		err = fmt.Errorf("%s is %q after writing %q", filepath.Join(dir, name), got, value)
	}
	return err
}

// setSwap sets a limit that only kernels which account for swap have. The
// others can hold a memory limit only while the machine has no swap.
func setSwap(dir, name, value string) error {
	err := set(dir, name, value)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil || info.Totalswap > 0 {
		return errors.New("this kernel's cgroups don't count swap")
	}
	return nil
}

// number reads a limit; "max", -1 and a missing file all mean that there is none.
func number(dir, name string) (n int64, ok bool) {
	value, _ := read(dir, name)
	n, err := strconv.ParseInt(value, 10, 64)
	return n, err == nil && n >= 0
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// mayWrite says why this user can't change a cgroup or its file, if so.
func mayWrite(path string) error {
	switch err := unix.Access(path, unix.W_OK); {
	case errors.Is(err, unix.EROFS):
		return errReadOnly
	case err != nil:
		return errNotDelegated
	}
	return nil
}

var (
	errReadOnly     = errors.New("cgroups are mounted read-only")
	errNotDelegated = errors.New("no cgroup is delegated to this user")
)

// counter is one line of a file of "key count" lines.
type counter struct {
	file *os.File
	key  string
	seen bool
}

func (c *counter) open(dir, name, key string) (err error) {
	c.key = key
	c.file, err = os.Open(filepath.Join(dir, name))
	return err
}

func (c *counter) risen() bool {
	if c.seen || c.file == nil {
		return c.seen
	}
	var buf [512]byte
	n, _ := c.file.ReadAt(buf[:], 0)
	for line := range strings.Lines(string(buf[:n])) {
		if key, count, _ := strings.Cut(strings.TrimSpace(line), " "); key == c.key && count != "0" {
			c.seen = true
		}
	}
	return c.seen
}
