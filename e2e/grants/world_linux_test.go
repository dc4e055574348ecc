package grants

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestMain(m *testing.M) {
	m.Run()
	testbed.StopEngines()
}

type world struct {
	*testing.T
	*testbed.User
}

func newWorld(t *testing.T) world {
	t.Parallel()
	return world{t, testbed.NewUser(t)}
}

func (w world) home(path string) string { return filepath.Join(w.Home, path) }

func (w world) write(path, content string) string { return testbed.WriteFile(w.T, path, content) }

func (w world) read(path string) string {
	w.Helper()
	data, err := os.ReadFile(path)
	testbed.Must(w.T, err)
	return string(data)
}

// sh runs a script in a sandbox, with a home that ends with it.
func (w world) sh(script string, flags ...string) testbed.Result {
	w.Helper()
	return w.User.Run(slices.Concat([]string{"exec"}, flags, []string{"--", "sh", "-c", script})...)
}

// kept is sh with a home that is kept. The script is no server, so its output goes to stderr.
func (w world) kept(script string, flags ...string) testbed.Result {
	w.Helper()
	c := testbed.NewTalk(w.T, w.Command(slices.Concat([]string{"run", "--name", "kept"}, flags, []string{"--", "sh", "-c", "exec >&2; " + script + "; echo status=$?"})...))
	c.Wait()
	return testbed.Result{Stderr: c.Stderr()}
}

// host runs a program outside any sandbox, as the user.
func (w world) host(dir, program string, args ...string) string {
	w.Helper()
	cmd := exec.Command(testbed.Tool(w.T, program), args...)
	cmd.Dir, cmd.Env = dir, w.Env
	return strings.TrimSpace(testbed.Finish(w.T, cmd).Want(w.T, 0).Stdout)
}

// repository makes one with a commit, for a user who has a name.
func (w world) repository(dir string) string {
	w.Helper()
	if _, err := os.Stat(w.home(".gitconfig")); err != nil {
		w.write(w.home(".gitconfig"), "[user]\nname = Ada \\\"A\\\" Test\nemail = ada@example.test\n[github]\ntoken = CANARY\n[protocol \"file\"]\nallow = always\n")
	}
	w.write(filepath.Join(dir, "first"), "1")
	w.host(dir, "sh", "-c", "git init -q -b main && git add . && git commit -qm first")
	return dir
}

func (w world) lacks(text string, unwanted ...string) {
	w.Helper()
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			w.Fatalf("%q is in:\n%s", s, text)
		}
	}
}

func (w world) equal(got, want string) {
	w.Helper()
	if got != want {
		w.Fatalf("got %q, want %q", got, want)
	}
}
