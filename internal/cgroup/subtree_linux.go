package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// nearestParent finds the lowest cgroup at or above the caller's that is ours to
// write and can give controllers to a child, and turns them on there.
func nearestParent(here place, controllers []string) (string, error) {
	dirs, err := writable(here)
	if err != nil {
		return "", err
	}
	for i, dir := range dirs {
		if !slices.ContainsFunc(words(dir, "cgroup.controllers"), func(c string) bool { return slices.Contains(controllers, c) }) {
			err = fmt.Errorf("cgroup %s has no memory or pids controller", dir)
			continue
		}
		// Only the machine's root, which has no type, may hold processes beside
		// children with controllers.
		if kind, _ := read(dir, "cgroup.type"); kind != "" {
			if err = vacant(dir, i == len(dirs)-1); err != nil {
				continue
			}
		}
		if err = enable(dir, controllers); err == nil {
			return dir, nil
		}
	}
	return "", err
}

// writable lists the cgroups, from the caller's upward, in which it may make
// groups and move processes. systemd's own are not among them even for root: it
// would turn their controllers off again at any time.
func writable(here place) ([]string, error) {
	dirs := here.upward()
	if i := slices.IndexFunc(dirs, isUnit); i >= 0 && isDelegated(dirs[i]) {
		dirs = dirs[:i+1]
	} else if i >= 0 || systemdRuns() {
		return nil, errors.New("this process's cgroup belongs to systemd")
	}
	for i, dir := range dirs {
		if err := cmp.Or(mayWrite(dir), mayWrite(filepath.Join(dir, "cgroup.procs"))); err != nil {
			if i == 0 {
				return nil, err
			}
			return dirs[:i], nil
		}
	}
	return dirs, nil
}

// moving keeps one start from finding a cgroup that another has half emptied.
var moving sync.Mutex

// vacant checks that dir holds no process. If it is the last resort, as for a
// container's or a delegated service's main process, Bulkhead and its children
// step down into a leaf. Other programs are never moved.
func vacant(dir string, lastResort bool) error {
	moving.Lock()
	defer moving.Unlock()
	// A child that is forked during one round is moved in the next.
	for range 5 {
		pids := words(dir, "cgroup.procs")
		if len(pids) == 0 {
			return nil
		}
		if !lastResort || slices.ContainsFunc(pids, isStranger) {
			break
		}
		for _, pid := range pids {
			if err := moveToLeaf(dir, "gateway", pid); err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
	}
	return fmt.Errorf("cgroup %s is shared with other programs", dir)
}

// isStranger reports whether a live process is neither this one nor its descendant.
func isStranger(pid string) bool {
	for self := strconv.Itoa(os.Getpid()); pid != self; {
		if pid == "0" {
			return true
		}
		stat, err := read("/proc/"+pid, "stat")
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		if err != nil || len(fields) < 2 {
			// It has ended, unless /proc hides other users' processes.
			n, _ := strconv.Atoi(pid)
			return !errors.Is(unix.Kill(n, 0), unix.ESRCH)
		}
		pid = fields[1]
	}
	return false
}

func moveToLeaf(dir, name, pid string) error {
	leaf := filepath.Join(dir, name)
	if err := os.Mkdir(leaf, 0o755); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return write(leaf, "cgroup.procs", pid)
}

// enable gives dir's children each of the controllers that it can, and fails
// if that is none.
func enable(dir string, controllers []string) error {
	on := words(dir, "cgroup.subtree_control")
	var failures []error
	for _, controller := range controllers {
		if slices.Contains(on, controller) {
			continue
		}
		if err := write(dir, "cgroup.subtree_control", "+"+controller); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) == len(controllers) {
		return fmt.Errorf("no controller is delegated: %w", failures[0])
	}
	return nil
}
