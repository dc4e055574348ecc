package confinement

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// subject is one way to run the suite. A new backend adds itself here.
type subject struct {
	name      string
	isolation string
	asNobody  bool   // root runs the suite a second time as an ordinary user
	engine    string // the container engine, if it takes one
	traits
}

// traits are the ways in which a backend may differ from native. Each makes it
// narrower, or changes only what a test can see of it.
type traits int

const (
	// overStdio: the guest relays the command's streams. In a container it also denies all Unix sockets beside a folder of the host's.
	overStdio traits = 1 << iota
	// engineMounts: it refuses a start that needs a symlink pinned, or a name mounted that is not UTF-8.
	engineMounts
	// ownKernel: gVisor answers the system calls. The host sees none of its
	// processes, its /proc says and guards less, and the guest doesn't learn of connects that fail.
	ownKernel

	inContainer = overStdio | engineMounts
)

func (t traits) has(trait traits) bool { return t&trait != 0 }

// fullSubjects need what only the full tests install.
var fullSubjects []subject

// isolated is set inside the namespaces of a test that has hosts of its own, where only one uid exists.
var isolated bool

// inPod is the subject of a process that is given a cluster. It suits only the tests that grant no files.
var inPod = subject{name: "kubernetes", isolation: "kubernetes", traits: overStdio}

func subjects() []subject {
	if testbed.GivenCluster() != nil {
		return []subject{inPod}
	}
	all := []subject{{name: "native", isolation: "native"}}
	if os.Getuid() == 0 && !isolated {
		all = append(all, subject{name: "native-unprivileged", isolation: "native", asNobody: true})
	}
	return append(all, fullSubjects...)
}

const (
	nobody       = 65534
	statusDenied = 10
	canary       = "canary-7f3a9c"
)

// world is a user, with the programs where any uid can run them.
type world struct {
	*testing.T
	*testbed.User
	subject
	bulkhead, probe string
}

var programs struct {
	sync.Once
	dir string
}

func TestMain(m *testing.M) {
	m.Run()
	testbed.StopEngines()
	os.RemoveAll(programs.dir)
}

func each(t *testing.T, test func(w *world)) {
	t.Helper()
	t.Parallel()
	built := []string{testbed.Binary(t), testbed.Build(t, "./e2e/confinement/probe")}
	programs.Do(func() {
		var err error
		programs.dir, err = os.MkdirTemp("", "confinement-")
		testbed.Must(t, err)
		testbed.Must(t, os.Chmod(programs.dir, 0o755))
		for _, path := range built {
			copyProgram(t, path, filepath.Join(programs.dir, filepath.Base(path)))
		}
	})
	for _, s := range subjects() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			w := &world{t, testbed.NewUser(t), s, filepath.Join(programs.dir, "bulkhead"), filepath.Join(programs.dir, "probe")}
			testbed.Must(t, os.Chmod(filepath.Dir(w.root()), 0o755))
			if s == inPod {
				testbed.SharedCluster(t).Use(w.User)
			} else if s.engine != "" {
				s.startEngine(t).Use(w.User)
			} else if s.has(ownKernel) {
				testbed.Tool(t, "runsc")
			}
			test(w)
		})
	}
}

func (s subject) startEngine(t *testing.T) *testbed.Engine {
	e := testbed.SharedEngine(t, s.engine)
	e.Need(t, testbed.BusyBoxImage)
	return e
}

// backend returns the flags that choose the subject.
func (s subject) backend() []string {
	if s == inPod {
		return testbed.PodFlags()
	}
	if s.engine != "" {
		return flags("--isolation", s.isolation, "--image", testbed.BusyBoxImage)
	}
	return flags("--isolation", s.isolation)
}

// copyProgram leaves the writing to another process: a descriptor open for
// writing here could leak into a child, and make the copy busy.
func copyProgram(t testing.TB, from, to string) {
	t.Helper()
	testbed.Finish(t, exec.Command("install", "-m", "755", from, to)).Want(t, 0)
}

func (w *world) root() string { return filepath.Dir(w.Home) }

// path is a place beside the user's home.
func (w *world) path(name string) string { return filepath.Join(w.root(), name) }

// file makes a file that holds the canary.
func (w *world) file(name string) string { return testbed.WriteFile(w.T, w.path(name), canary) }

func (w *world) must(err error) {
	w.Helper()
	testbed.Must(w.T, err)
}

// program prepares a run as the subject's user, who owns all the test's files.
func (w *world) program(path string, args ...string) *exec.Cmd {
	cmd := w.Command(args...)
	cmd.Path, cmd.Args[0], cmd.SysProcAttr = path, path, &syscall.SysProcAttr{}
	if w.asNobody {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		w.must(filepath.WalkDir(w.root(), func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
	}
	return cmd
}

func (w *world) untouched(path string) {
	w.Helper()
	if data, err := os.ReadFile(path); err != nil || string(data) != canary {
		w.Fatalf("%s holds %q, %v", path, data, err)
	}
}

func flags(words ...string) []string { return words }
