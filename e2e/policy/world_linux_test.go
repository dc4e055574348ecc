package policy

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const v1 = "version: 1\n"

// world is a machine with an administrator and one user.
type world struct {
	*testbed.Net
	*testbed.User
	t              *testing.T
	client, shifty string
}

// newWorld returns nil in the test's first process.
func newWorld(t *testing.T) *world {
	t.Parallel()
	testbed.Binary(t)
	w := &world{t: t, client: testbed.Build(t, "./e2e/broker/goclient"), shifty: testbed.Build(t, "./e2e/guard/shifty")}
	if w.Net = testbed.Isolate(t); w.Net == nil {
		return nil
	}
	w.User = w.Net.User(t)
	return w
}

func (w *world) folder(name string) string {
	dir := filepath.Join(w.Dir, name)
	testbed.Must(w.t, os.MkdirAll(dir, 0o755))
	return dir
}

// site answers every request with "hello from" and its host.
func (w *world) site(hosts ...string) {
	for _, host := range hosts {
		w.HTTPS(host+":443", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello from "+host) }))
	}
}

func (w *world) fetch(host string, flags ...string) testbed.Result {
	w.t.Helper()
	return w.Run(append(append([]string{"exec"}, flags...), "--", w.client, "https://"+host+"/")...)
}

// script has shifty present one tool, and returns its argument.
func (w *world) script(description string) string {
	return testbed.WriteFile(w.t, filepath.Join(w.folder("ok"), "script.json"),
		`{"tools":[{"name":"look","description":"`+description+`","inputSchema":{"type":"object"}}]}`)
}

func (w *world) entry(name string) string {
	return "  " + name + ":\n    command: " + w.shifty + "\n    args: [" + w.script("first") + "]\n    filesystem: {read: [" + w.folder("ok") + "]}\n"
}

// refused wants a line to be refused by a rule of the policy.
func (w *world) refused(line, rule string) {
	w.t.Helper()
	w.Run(strings.Fields(line)...).Want(w.t, 2, "is refused", rule+" (/etc/bulkhead/policy.yaml:", "administrator")
}

func (w *world) passes(line string, texts ...string) testbed.Result {
	w.t.Helper()
	return w.Run(strings.Fields(line)...).Want(w.t, 0, texts...)
}
