package imports

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/clients/clientfile"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const token = "ghp_0123456789abcdefghijABCDEFGHIJ012345"

// world is a user who has the mirror server.
type world struct {
	*testbed.User
	t      *testing.T
	mirror string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return with(t, testbed.NewUser(t))
}

func with(t *testing.T, u *testbed.User) *world {
	t.Helper()
	testbed.Tool(t, "node")
	w := &world{User: u, t: t}
	w.mirror = testbed.WriteFile(t, filepath.Join(u.Home, "servers", "mirror.js"), w.read(filepath.Join("testdata", "mirror.js")))
	return w
}

// fill replaces MIRROR, HOME and SECRET.
func (w *world) fill(s string) string {
	return strings.NewReplacer("MIRROR", w.mirror, "HOME", w.Home, "SECRET", token).Replace(s)
}

// write makes a file, named from the home.
func (w *world) write(name, content string) string {
	w.t.Helper()
	return testbed.WriteFile(w.t, filepath.Join(w.Home, name), w.fill(content))
}

func (w *world) read(path string) string {
	w.t.Helper()
	data, err := os.ReadFile(path)
	testbed.Must(w.t, err)
	return string(data)
}

func (w *world) wantFile(path, want string) {
	w.t.Helper()
	if got := w.read(path); got != want {
		w.t.Fatalf("%s is\n%s\nwant\n%s", path, got, want)
	}
}

// wantNoToken looks in the output and in every file but the secret store.
func (w *world) wantNoToken(r testbed.Result, token string) {
	w.t.Helper()
	if strings.Contains(r.Stdout+r.Stderr, token) {
		w.t.Errorf("the output holds a token:\n%s%s", r.Stdout, r.Stderr)
	}
	testbed.Must(w.t, filepath.WalkDir(filepath.Dir(w.Home), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(strings.ReplaceAll(string(data), "\x00", ""), token) {
			w.t.Errorf("%s holds a token", path)
		}
		return err
	}))
}

func (w *world) wantNothingStored() {
	w.t.Helper()
	if list := w.Run("secret", "list", "--json").Want(w.t, 0); strings.Contains(list.Stdout, `"name"`) {
		w.t.Errorf("secrets are left: %s", list.Stdout)
	}
	if data, _ := os.ReadFile(filepath.Join(w.Bulkhead, "bulkhead.yaml")); strings.Contains(string(data), "command") {
		w.t.Errorf("servers are left: %s", data)
	}
}

type shown struct {
	Args               []string
	Env                map[string]string
	Dir, Read, Fetched string
}

// show starts an entry as a client does: with a bare environment, its own
// variables filled in by the pairs of fill, and the variables of env.
func (w *world) show(path, name string, arguments map[string]any, fill []string, env ...string) shown {
	w.t.Helper()
	f, err := clientfile.Read(path)
	testbed.Must(w.t, err)
	for _, e := range f.Entries() {
		if e.Name() != name {
			continue
		}
		cmd := exec.CommandContext(w.t.Context(), e.Command, e.Args...)
		cmd.Dir, cmd.Env = w.Dir, append([]string{"PATH=/usr/bin:/bin", "HOME=" + w.Home}, env...)
		for _, v := range e.Env {
			cmd.Env = append(cmd.Env, v.Name+"="+strings.NewReplacer(fill...).Replace(v.Value))
		}
		talk := testbed.NewTalk(w.t, cmd)
		talk.Open()
		if arguments == nil {
			arguments = map[string]any{}
		}
		call, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": "c", "method": "tools/call", "params": map[string]any{"name": "show", "arguments": arguments}})
		talk.Send(string(call))
		var answer struct {
			Result struct{ StructuredContent shown }
		}
		testbed.Must(w.t, json.Unmarshal([]byte(talk.Expect(`"id":"c"`, "structuredContent")), &answer))
		talk.End()
		return answer.Result.StructuredContent
	}
	w.t.Fatalf("%s has no server %s", path, name)
	return shown{}
}

type report struct {
	Servers []struct {
		Name, Entry, State, File string
		Problem                  struct{ Code string }
	}
	Unreadable []struct{ File string }
}

func (w *world) report(r testbed.Result) (out report) {
	w.t.Helper()
	testbed.Must(w.t, json.Unmarshal([]byte(r.Stdout), &out))
	return out
}
