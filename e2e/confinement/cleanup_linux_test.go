package confinement

import (
	"bufio"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// processesWith lists the /proc folders of the processes that have marker among their arguments.
func processesWith(marker string) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(marker)) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func childrenOf(parents ...string) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		status, _ := os.ReadFile(path)
		if slices.ContainsFunc(parents, func(parent string) bool {
			return bytes.Contains(status, []byte("\nPPid:\t"+filepath.Base(parent)+"\n"))
		}) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func processesIn(namespace string) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/ns/mnt")
	for _, path := range paths {
		if link, _ := os.Readlink(path); link == namespace {
			found = append(found, path)
		}
	}
	return found
}

func cgroupsNamed(names []string) (found []string) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && slices.Contains(names, d.Name()) {
			found = append(found, path)
		}
		return nil
	})
	return found
}

func TestNothingOutlivesTheCommand(t *testing.T) {
	each(t, func(w *world) {
		w.allows(nil, "detach", "sleep", "100", w.root())
		if left := processesWith(w.root()); left != nil {
			w.Errorf("still running: %v", left)
		}
	})
}

func TestNothingOutlivesAKilledBulkhead(t *testing.T) {
	each(t, func(w *world) {
		name := "killed-" + w.name
		cmd := w.confined(flags("--write", ".", "--name", name), "detach", "sleep", "100", w.root(), "+", "say", "ready", "+", "sleep", "100")
		stdout, err := cmd.StdoutPipe()
		w.must(err)
		w.must(cmd.Start())
		_, err = bufio.NewReader(stdout).ReadString('\n')
		w.must(err)

		if w.has(ownKernel) && w.engine != "" {
			e := w.startEngine(w.T)
			inside := e.Processes(w, name)
			w.must(cmd.Process.Kill())
			_ = cmd.Wait()
			testbed.Eventually(w, "gVisor's processes and the container are gone", func() bool {
				return !slices.ContainsFunc(inside, func(pid int) bool { return unix.Kill(pid, 0) == nil }) && len(e.Containers(w, name)) == 0
			})
			return
		}
		var inside []string
		testbed.Eventually(w, "the detached child shows its arguments", func() bool {
			inside = processesWith("probe\x00sleep\x00100\x00" + w.root() + "\x00")
			if w.has(ownKernel) { // runsc, the child of Bulkhead's child, stands for it
				inside = childrenOf(childrenOf("/proc/" + strconv.Itoa(cmd.Process.Pid))...)
			}
			return inside != nil
		})
		if len(inside) != 1 {
			w.Fatalf("the detached child is at %v", inside)
		}
		namespace, err := os.Readlink(inside[0] + "/ns/mnt")
		w.must(err)
		membership, err := os.ReadFile(inside[0] + "/cgroup")
		w.must(err)
		groups := regexp.MustCompile(`bulkhead-[\w.-]+`).FindAllString(string(membership), -1)
		if len(groups) > 0 && cgroupsNamed(groups) == nil {
			w.Fatalf("can't find the cgroups %v", groups)
		}

		w.must(cmd.Process.Kill())
		_ = cmd.Wait()
		testbed.Eventually(w, "the sandbox's processes, and so its mounts, are gone", func() bool {
			return processesWith(w.root()) == nil && processesIn(namespace) == nil
		})
		if mounts, _ := os.ReadFile("/proc/self/mountinfo"); strings.Contains(string(mounts), w.root()) {
			w.Errorf("the host has a mount of the sandbox's:\n%s", mounts)
		}
		testbed.Eventually(w, "a later start has swept the cgroups", func() bool {
			w.allows(nil)
			return cgroupsNamed(groups) == nil
		})
	})
}
