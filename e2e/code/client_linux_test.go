package code

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const nobody = 65534

// subject is one way to run code.
type subject struct {
	isolation string
	asNobody  bool // with no cgroup, the watchdog holds the limits
}

// subjects grows under the tag full.
var subjects = []subject{{"native", false}, {"native", true}}

// each runs a test for every subject, with a client of `bulkhead code`.
func each(t *testing.T, test func(c *client)) {
	t.Parallel()
	for _, s := range subjects {
		if s.asNobody && os.Getuid() != 0 {
			continue
		}
		t.Run(s.isolation+map[bool]string{true: "-unprivileged"}[s.asNobody], func(t *testing.T) {
			if s.isolation == "gvisor" {
				testbed.Tool(t, "runsc")
			}
			user := testbed.NewUser(t)
			cmd := user.Command("code", "--isolation", s.isolation)
			if s.asNobody {
				becomeNobody(t, user, cmd)
			}
			c := connect(t, user, cmd)
			c.subject = s
			test(c)
		})
	}
}

func becomeNobody(t *testing.T, user *testbed.User, cmd *exec.Cmd) {
	root := filepath.Dir(user.Home)
	testbed.Must(t, exec.Command("cp", cmd.Path, user.Dir).Run())
	testbed.Must(t, os.Chmod(filepath.Dir(root), 0o755))
	testbed.Must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, nobody, nobody) }))
	cmd.Path = filepath.Join(user.Dir, filepath.Base(cmd.Path))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

type client struct {
	*testing.T
	subject
	user *testbed.User
	talk *testbed.Talk
	id   int
}

func start(t *testing.T, user *testbed.User, grants ...string) *client {
	return connect(t, user, user.Command(append([]string{"code", "--isolation", "native"}, grants...)...))
}

func connect(t *testing.T, user *testbed.User, cmd *exec.Cmd) *client {
	c := &client{T: t, user: user, talk: testbed.NewTalk(t, cmd)}
	if answer := c.talk.Open(); strings.Contains(answer, `"error"`) {
		t.Fatal(answer)
	}
	return c
}

type args = map[string]any

type result struct {
	Content []struct{ Text string }
	IsError bool
	Is      struct {
		Stdout, Stderr, Isolation, Content, Encoding string
		ExitCode, Size, NextOffset                   int
		TimedOut, Truncated, OutOfMemory             bool
		Entries                                      []struct{ Name, Type string }
	} `json:"structuredContent"`
}

func (r result) String() string { return fmt.Sprintf("%.2000s", fmt.Sprint(r.Content)) }

func (c *client) send(tool string, arguments args) (id string) {
	c.id++
	id = fmt.Sprintf(`"call-%d"`, c.id)
	c.talk.Send(testbed.Order(id, tool, arguments))
	return id
}

func (c *client) receive(id string) result {
	c.Helper()
	var response struct{ Result *result }
	line := c.talk.Expect(`"id":` + id)
	if err := json.Unmarshal([]byte(line), &response); err != nil || response.Result == nil {
		c.Fatalf("no result in %.1000s", line)
	}
	return *response.Result
}

func (c *client) call(tool string, arguments args) result {
	c.Helper()
	return c.receive(c.send(tool, arguments))
}

// run takes further arguments in pairs. Its time-out suits a busy machine.
func (c *client) run(language, code string, more ...any) result {
	c.Helper()
	arguments := args{"language": language, "code": code, "timeoutMs": 60_000}
	for ; len(more) > 0; more = more[2:] {
		arguments[more[0].(string)] = more[1]
	}
	return c.call("execute_code", arguments)
}

func (c *client) prints(r result, want string) {
	c.Helper()
	if r.IsError || strings.TrimSpace(r.Is.Stdout) != want {
		c.Fatalf("want the output %q, got %v", want, r)
	}
}

func (c *client) fails(r result, texts ...string) {
	c.Helper()
	for _, s := range texts {
		if !r.IsError || !strings.Contains(fmt.Sprint(r.Content), s) {
			c.Fatalf("want an error with %q, got %v", s, r)
		}
	}
}

func (c *client) ok(r result) result {
	c.Helper()
	if r.IsError {
		c.Fatal(r)
	}
	return r
}

// onHost counts the host's processes whose command line holds a text.
func onHost(text string) (n int) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range lines {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), text) {
			n++
		}
	}
	return n
}
