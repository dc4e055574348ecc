//go:build full

package gvisor

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func read(pid, name string) string {
	data, _ := os.ReadFile(filepath.Join("/proc", pid, name))
	return string(data)
}

// descendants lists parents before their children.
func descendants(pid string) (pids []string) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 && fields[1] == pid {
			child := filepath.Base(filepath.Dir(path))
			pids = append(append(pids, child), descendants(child)...)
		}
	}
	return pids
}

func TestNoValueIsInTheBundleAndNothingOutlivesAKill(t *testing.T) {
	testbed.Tool(t, "runsc")
	const value = "value-4be1c7"
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "TOKEN="+value)
	talk := testbed.NewTalk(t, u.Command("exec", "--isolation", "gvisor", "--env", "TOKEN", "--", "sh", "-c", `sleep 100 & echo "has $TOKEN"; wait`))
	talk.Expect("has " + value)

	inside := descendants(fmt.Sprint(talk.Cmd.Process.Pid))
	if !slices.ContainsFunc(inside, func(pid string) bool { return strings.HasPrefix(read(pid, "cmdline"), "runsc-sandbox") }) {
		t.Fatalf("gVisor's kernel is not among %v", inside)
	}
	config := read(inside[0], "root/dev/shm/config.json")
	if !strings.Contains(config, "ociVersion") || strings.Contains(config, value) || strings.Contains(config, "sleep") {
		t.Errorf("the bundle's config is: %s", config)
	}
	for _, pid := range inside {
		if strings.Contains(read(pid, "cmdline")+read(pid, "environ"), value) {
			t.Errorf("%q was given the value", read(pid, "cmdline"))
		}
	}

	testbed.Must(t, talk.Cmd.Process.Kill())
	talk.Wait()
	testbed.Eventually(t, "all of runsc's processes are gone", func() bool {
		return !slices.ContainsFunc(inside, func(pid string) bool { return read(pid, "cmdline") != "" })
	})
}

func TestNpxLineRuns(t *testing.T) {
	testbed.Tool(t, "runsc")
	u, registry := testbed.NewUser(t), testbed.NewRegistry(t, testbed.RegistryOptions{})
	registry.Publish(`{"name": "writer", "version": "1.0.0", "bin": {"writer": "cli.js"}}`, map[string]string{
		"cli.js": "#!/usr/bin/env node\nrequire('fs').writeFileSync('note', require('os').release())",
	})
	registry.Use(u)
	u.Run("exec", "--isolation", "gvisor", "--write", ".", "--", "npx", "-y", "writer").Want(t, 0, "installed writer")
	if data, err := os.ReadFile(filepath.Join(u.Dir, "note")); err != nil || string(data) == strings.TrimSpace(read("sys", "kernel/osrelease")) {
		t.Errorf("it ran on the kernel %q: %v", data, err)
	}
}

// The CPU watchdog pauses processes as this script does, at times of its own.
func TestAServerIsNotHungUpWhileOneOfItsProcessesIsPaused(t *testing.T) {
	testbed.Tool(t, "runsc")
	testbed.NewUser(t).Run("exec", "--isolation", "gvisor", "--", "sh", "-c",
		`sleep 100 & kill -TSTP $!; for i in 1 2 3 4 5; do sleep 0.05; done; echo survived`).Want(t, 0, "survived")
}
