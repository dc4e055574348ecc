package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const prefix = "bulkhead-"

// folder is a cgroup that this process made.
//
// Its name holds a random number, and its owner holds a read lock on the byte of
// that number in the parent folder. The lock comes before the folder and goes
// with the owner, so a folder without one is abandoned, whatever the PID
// namespace. No one can keep an owner waiting: a folder takes no write lock.
type folder struct {
	path   string
	parent *os.File
}

func newID() int64 { return rand.Int64N(1 << 62) }

func nameOf(id int64) string { return fmt.Sprintf("%s%016x", prefix, id) }

// makeFolder sweeps parent, and makes a cgroup in it.
func makeFolder(parent string) (*folder, error) {
	dir, err := os.Open(parent)
	if err != nil {
		return nil, err
	}
	sweep(dir)
	id := newID()
	f := &folder{path: filepath.Join(parent, nameOf(id)), parent: dir}
	err = unix.FcntlFlock(dir.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: id, Len: 1})
	if err == nil {
		err = unix.Mkdir(f.path, 0o755)
	}
	if err != nil {
		_ = dir.Close()
		return nil, fmt.Errorf("can't make a cgroup in %s: %w", parent, err)
	}
	return f, nil
}

// sweep removes the abandoned groups in dir. The kernel refuses for one whose
// processes are still ending, which is left for the next time.
func sweep(dir *os.File) {
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		id, err := strconv.ParseInt(strings.TrimPrefix(name, prefix), 16, 64)
		if err != nil || name != nameOf(id) {
			continue
		}
		lock := unix.Flock_t{Type: unix.F_WRLCK, Start: id, Len: 1}
		if unix.FcntlFlock(dir.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type == unix.F_UNLCK {
			_ = unix.Unlinkat(int(dir.Fd()), name, unix.AT_REMOVEDIR)
		}
	}
}

// remove gives processes that were just killed two seconds to leave.
func (f *folder) remove() error {
	defer f.parent.Close()
	err := unix.Rmdir(f.path)
	for pause := time.Millisecond; errors.Is(err, unix.EBUSY) && pause < 2*time.Second; pause *= 2 {
		time.Sleep(pause)
		err = unix.Rmdir(f.path)
	}
	// systemd may have removed it, or be removing it, along with its scope.
	if err == nil || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENODEV) {
		return nil
	}
	return &fs.PathError{Op: "remove", Path: f.path, Err: err}
}
