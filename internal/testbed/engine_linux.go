package testbed

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Engine is a container engine with storage of its own, and no registry. It needs root.
type Engine struct {
	// Name is "docker" or "podman".
	Name string
	// Env points the client, and so Bulkhead, at this engine.
	Env []string
	// Daemon is dockerd, which has a network namespace of its own. Podman has none.
	Daemon *os.Process

	dir    string
	exited chan struct{}
}

var engines struct {
	sync.Mutex
	shared map[string]*Engine
}

const engineVariable = "BULKHEAD_TEST_ENGINE_"

// SharedEngine returns the one engine of that name that this test process and
// its isolated tests use. A package that calls it has a TestMain that ends with StopEngines.
func SharedEngine(t testing.TB, name string) *Engine {
	t.Helper()
	if dir := os.Getenv(engineVariable + name); dir != "" {
		return engineAt(name, dir)
	}
	engines.Lock()
	defer engines.Unlock()
	if engines.shared == nil {
		engines.shared = map[string]*Engine{}
	}
	if engines.shared[name] == nil {
		engines.shared[name] = startEngine(t, name)
	}
	return engines.shared[name]
}

// StopEngines stops the shared engines, and removes their storage.
func StopEngines() {
	for _, e := range engines.shared {
		e.stop()
	}
}

// enginesEnv hands the shared engines to an isolated test.
func enginesEnv() (env []string) {
	engines.Lock()
	defer engines.Unlock()
	for name, e := range engines.shared {
		env = append(env, engineVariable+name+"="+e.dir)
	}
	if shared.cluster != nil {
		env = append(env, shared.cluster.Variable())
	}
	return env
}

// NewEngine starts an engine that ends with the test. Both know the runtime runsc.
func NewEngine(t testing.TB, name string) *Engine {
	t.Helper()
	e := startEngine(t, name)
	t.Cleanup(e.stop)
	return e
}

func engineAt(name, dir string) *Engine {
	e := &Engine{Name: name, dir: dir, Env: []string{"BULKHEAD_ENGINE=" + name, "PATH=" + dir + "/bin:" + os.Getenv("PATH") + ":/usr/sbin:/sbin"}}
	if name == "docker" {
		e.Env = append(e.Env, "DOCKER_HOST=unix://"+dir+"/socket", "DOCKER_CONFIG="+dir+"/client")
	} else {
		e.Env = append(e.Env, "CONTAINERS_CONF="+dir+"/containers.conf", "CONTAINERS_STORAGE_CONF="+dir+"/storage.conf")
	}
	return e
}

func startEngine(t testing.TB, name string) *Engine {
	t.Helper()
	if os.Getuid() != 0 {
		Missing(t, "starting %s takes root", name)
	}
	client, runsc := systemTool(t, name), systemTool(t, "runsc")
	// Not t.TempDir: a socket's path is short, and any user may be the client.
	dir, err := os.MkdirTemp("", name+"-")
	Must(t, err)
	Must(t, os.Chmod(dir, 0o755))
	Must(t, os.Mkdir(dir+"/bin", 0o755))
	Must(t, os.Symlink(client, dir+"/bin/"+name))
	e := engineAt(name, dir)
	if name == "docker" {
		e.configureDocker(t, runsc)
		e.StartDaemon(t)
		return e
	}
	// RLIMIT_NPROC counts all the threads of a uid, those of other tests' fork bombs included.
	// Podman lowers its own to pid_max, which is 32768 by default.
	var threads unix.Rlimit
	Must(t, unix.Getrlimit(unix.RLIMIT_NPROC, &threads))
	// crun refuses hybrid cgroups, and the default limits may be more than root here can raise its own to.
	WriteFile(t, dir+"/containers.conf", fmt.Sprintf(`[containers]
default_ulimits = ["nofile=4096:4096", "nproc=%[3]d:%[3]d"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "%[1]s/tmp"
[engine.runtimes]
runsc = [%[2]q]
[network]
network_config_dir = "%[1]s/networks"
`, dir, runsc, min(threads.Max, 32768)))
	WriteFile(t, dir+"/storage.conf", fmt.Sprintf("[storage]\ndriver = \"overlay\"\ngraphroot = \"%[1]s/data\"\nrunroot = \"%[1]s/run\"\n", dir))
	return e
}

// systemTool prefers the distribution's program to another of that name, which may not match the daemon.
func systemTool(t testing.TB, name string) string {
	t.Helper()
	for _, dir := range []string{"/usr/bin", "/usr/sbin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return Tool(t, name)
}

func (e *Engine) configureDocker(t testing.TB, runsc string) {
	config, err := json.Marshal(map[string]any{
		"data-root": e.dir + "/data", "exec-root": e.dir + "/run", "pidfile": e.dir + "/pid", "hosts": []string{"unix://" + e.dir + "/socket"},
		"iptables": false, "ip-masq": false, "shutdown-timeout": 1, "exec-opts": []string{"native.cgroupdriver=cgroupfs"},
		"runtimes": map[string]any{"runsc": map[string]any{"path": runsc, "runtimeArgs": []string{"--network=none", "--host-uds=open", "--host-fifo=open"}}, "runsc-direct": map[string]any{"path": runsc}},
	})
	Must(t, err)
	WriteFile(t, e.dir+"/client/config.json", "{}")
	WriteFile(t, e.dir+"/daemon.json", string(config))
}

// StartDaemon starts dockerd, or starts it again after a test has ended it.
func (e *Engine) StartDaemon(t testing.TB) {
	t.Helper()
	log, err := os.Create(e.dir + "/log")
	Must(t, err)
	defer log.Close()
	os.Remove(e.dir + "/pid")
	cmd := exec.Command(Tool(t, "unshare"), "--net", "--mount", "--propagation=slave", systemTool(t, "dockerd"), "--config-file", e.dir+"/daemon.json")
	cmd.Env, cmd.Stdout, cmd.Stderr = e.Env, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // the signal comes when this thread ends
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	Must(t, <-started)
	e.Daemon, e.exited = cmd.Process, exited
	for deadline := time.Now().Add(2 * time.Minute); e.Command("version").Run() != nil; {
		select {
		case <-exited:
			deadline = time.Time{}
		case <-time.After(100 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			text, _ := os.ReadFile(log.Name())
			e.stop()
			Missing(t, "dockerd doesn't start:\n%s", text)
		}
	}
	// Tests run Bulkhead as nobody, too.
	Must(t, os.Chown(e.dir+"/socket", 0, 65534))
}

func (e *Engine) stop() {
	if e.Daemon != nil {
		_ = e.Daemon.Signal(syscall.SIGTERM)
		defer time.AfterFunc(20*time.Second, func() { _ = e.Daemon.Kill() }).Stop()
		<-e.exited
	} else {
		_ = e.Command("rm", "--all", "--force", "--time=0").Run()
		_ = syscall.Unmount(e.dir+"/data/overlay", syscall.MNT_DETACH)
	}
	os.RemoveAll(e.dir)
}

// Use points a user's Bulkhead at the engine.
func (e *Engine) Use(u *User) {
	u.Env = append(slices.DeleteFunc(u.Env, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") }), e.Env...)
}

// Command prepares a call of the engine's client.
func (e *Engine) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(e.dir, "bin", e.Name), args...)
	cmd.Env, cmd.Dir = append([]string{"HOME=" + e.dir}, e.Env...), e.dir
	return cmd
}

// Run makes a call that must succeed, and returns its output.
func (e *Engine) Run(t testing.TB, args ...string) string {
	t.Helper()
	return strings.TrimSpace(Finish(t, e.Command(args...)).Want(t, 0).Stdout)
}

// Containers lists the ids of a server's containers, running or not.
func (e *Engine) Containers(t testing.TB, server string) []string {
	t.Helper()
	return strings.Fields(e.Run(t, "ps", "--all", "--quiet", "--no-trunc", "--filter", "label=bulkhead.server="+server))
}

// Processes lists the host's processes in the cgroup of a server's one container.
func (e *Engine) Processes(t testing.TB, server string) (pids []int) {
	t.Helper()
	ids := e.Containers(t, server)
	if len(ids) != 1 {
		t.Fatalf("%s has the containers %v", server, ids)
	}
	lists, _ := filepath.Glob("/proc/[0-9]*/cgroup")
	for _, list := range lists {
		var pid int
		if groups, _ := os.ReadFile(list); strings.Contains(string(groups), ids[0]) && !strings.Contains(string(groups), "conmon-") {
			_, _ = fmt.Sscanf(list, "/proc/%d", &pid)
			pids = append(pids, pid)
		}
	}
	return pids
}
