package code

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// cgoSettings grows under the tag full.
var cgoSettings = []string{"0"}

func TestOutsideModule(t *testing.T) {
	t.Parallel()
	const module = "github.com/bulkhead/bulkhead"
	root, user := testbed.Root(t), testbed.NewUser(t)
	read := func(path string) string {
		data, err := os.ReadFile(filepath.Join(root, path))
		testbed.Must(t, err)
		return string(data)
	}
	// With the same requirements as this module's, nothing has to be fetched.
	testbed.WriteFile(t, filepath.Join(user.Dir, "go.mod"),
		strings.Replace(read("go.mod"), module, "example.com/agent", 1)+"require "+module+" v0.0.0\nreplace "+module+" => "+root+"\n")
	testbed.WriteFile(t, filepath.Join(user.Dir, "go.sum"), read("go.sum"))
	testbed.WriteFile(t, filepath.Join(user.Dir, "main.go"), read("e2e/code/testdata/outside/main.go"))
	for _, cgo := range cgoSettings {
		if cgo == "1" {
			testbed.Tool(t, "cc")
		}
		build := exec.Command("go", "build", "-o", "agent"+cgo)
		build.Dir, build.Env = user.Dir, append(os.Environ(), "CGO_ENABLED="+cgo, "GOPROXY=off", "GOWORK=off")
		testbed.Finish(t, build).Want(t, 0)
		run := exec.Command(filepath.Join(user.Dir, "agent"+cgo))
		run.Dir, run.Env = user.Dir, user.Env
		testbed.Finish(t, run).Want(t, 0, "uid 10001")
	}
}
