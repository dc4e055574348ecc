//go:build full

package container

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// running returns once the script has printed a line.
func (u *user) running(script string, grants ...string) (*exec.Cmd, *strings.Builder) {
	cmd, stderr := u.Command(u.shellArgs(script, grants...)...), &strings.Builder{}
	cmd.Stderr = stderr
	stdout, err := cmd.StdoutPipe()
	testbed.Must(u, err)
	testbed.Must(u, cmd.Start())
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		u.Fatal(cmd.Wait(), stderr)
	}
	return cmd, stderr
}

func (u *user) folders() []string {
	found, _ := filepath.Glob(u.Bulkhead + "/state/containers-v1/*/*")
	return found
}

func TestAKilledBulkheadLeavesNoContainer(t *testing.T) {
	each(t, func(u *user) {
		name := "killed-" + u.isolation
		cmd, _ := u.running("trap '' TERM HUP; echo ready; while :; do echo more; sleep 0.1; done", "--name", name)
		u.engine.Processes(u, name)
		testbed.Must(u, cmd.Process.Kill())
		_ = cmd.Wait()
		testbed.Eventually(u, "the container is gone", func() bool { return len(u.engine.Containers(u, name)) == 0 })
		if len(u.folders()) != 1 {
			u.Fatalf("it left %v", u.folders())
		}
		if u.shell("true").Want(u, 0); u.folders() != nil {
			u.Errorf("the next start left %v", u.folders())
		}
	})
}

func TestAContainerThatNeverStartedIsSwept(t *testing.T) {
	each(t, func(u *user) {
		env := u.Env
		u.intercept(`for a; do [[ $a == run ]] && a=create; [[ $a == --sig-proxy* || $a == --detach-keys* || $a == --passwd* ]] || args+=("$a"); done; $client "${args[@]}" >/dev/null; kill -9 $PPID`)
		u.shell("true", "--name", "unstarted").Want(u, -1)
		if len(u.engine.Containers(u, "unstarted")) != 1 {
			u.Fatal("no container was left to sweep")
		}
		u.Env = env
		if u.shell("true").Want(u, 0); len(u.engine.Containers(u, "unstarted")) != 0 {
			u.Error("it is still there")
		}
	}, "docker", "podman")
}

func TestAnEngineThatGoesAway(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.NewEngine(t, "docker"), "container")
	cmd, stderr := u.running("echo ready; sleep 1000", "--name", "orphan")
	testbed.Must(t, u.engine.Daemon.Signal(syscall.SIGTERM))
	_ = cmd.Wait()
	testbed.Result{Status: cmd.ProcessState.ExitCode(), Stderr: stderr.String()}.Want(t, 137)
	testbed.Eventually(t, "dockerd has ended", func() bool { return u.engine.Daemon.Signal(syscall.Signal(0)) != nil })

	// Its client is still there, and it is still on record.
	u.shell("true").Want(t, 125, "docker")
	podman := testbed.SharedEngine(t, "podman")
	podman.Need(t, u.image)
	u.Env = append(append(podman.Env[:len(podman.Env):len(podman.Env)], u.Env...), "BULKHEAD_ENGINE=")
	u.shell("test -e /run/.containerenv").Want(t, 0)
	u.User.Run("doctor").Want(t, 0, "warn  docker", "ok    podman")
}

func TestARemoteEngineIsRefusedWithoutACall(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	testbed.Must(t, os.Chmod(testbed.WriteFile(t, u.Home+"/docker", "#!/bin/sh\ntouch "+u.Home+"/called"), 0o755))
	u.Env = append(u.Env, "PATH="+u.Home+":/usr/bin:/bin", "BULKHEAD_ENGINE=docker", "DOCKER_HOST=ssh://builder.example.test")
	u.Run("exec", "--image", "any", "--", "true").Want(t, 125, "on another machine")
	if _, err := os.Stat(u.Home + "/called"); err == nil {
		t.Error("the client was called")
	}
}

func TestExplainNamesTheEngineAndWhereItIsNarrower(t *testing.T) {
	each(t, func(u *user) {
		args := u.shellArgs("true", "--allow", "api.example.test")
		args[0] = "explain"
		u.User.Run(args...).Want(u, 0, u.isolation, "under "+u.engine.Name, "narrower than native", "2048 MiB (cgroup")
	})
}
