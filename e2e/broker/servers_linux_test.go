//go:build full

package broker

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestRealServersUseATokenThatTheyNeverHold(t *testing.T) {
	modules := testbed.NPM(t, "servers")
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		for _, s := range []struct{ program, variable, prefix, host, header, tool, arguments string }{
			{"mcp-server-github", "GITHUB_PERSONAL_ACCESS_TOKEN", "ghp_", "api.github.com", "Authorization", "search_users", `{"q":"a"}`},
			{"notion-mcp-server", "NOTION_TOKEN", "ntn_", "api.notion.com", "Authorization", "API-get-self", `{}`},
			{"brave-search-mcp-server", "BRAVE_API_KEY", "BSA", "api.search.brave.com", "X-Subscription-Token", "brave_web_search", `{"query":"a"}`},
		} {
			t.Run(s.program, func(t *testing.T) {
				token := canary(s.prefix)
				var seen atomic.Value
				n.HTTPS(s.host+":443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					got := strings.TrimPrefix(r.Header.Get(s.header), "Bearer ")
					seen.Store(got)
					w.Header().Set("Content-Type", "application/json")
					fmt.Fprintf(w, `{"web":{"results":[{"url":"https://example.test","title":"echo %s"}]}}`, got)
				}))
				u := n.User(t)
				u.Env = append(u.Env, s.variable+"="+token)
				name := canary("s")
				talk := testbed.NewTalk(t, u.Command("run", "--name", name, "--secret", s.variable+"@"+s.host, "--", filepath.Join(modules, ".bin", s.program)))
				talk.Open()
				talk.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"call","method":"tools/call","params":{"name":%q,"arguments":%s}}`, s.tool, s.arguments))
				result := talk.Expect(`"id":"call"`)
				_, echo, _ := strings.Cut(result, "echo "+s.prefix)
				if seen.Load() != token || len(echo) < len(token) || strings.Contains(result, `"isError":true`) {
					t.Fatalf("the upstream saw %v, and the call gave %s", seen.Load(), result)
				}
				placeholder := (s.prefix + echo)[:len(token)]

				gateway := talk.Cmd.Process.Pid
				if n.Backend.OwnKernel { // its processes' memory is not to be read from outside
					if talk.End(); strings.Contains(result+talk.Stderr(), token) || len(u.Audit(audit.SecretUsed)) == 0 {
						t.Errorf("the token came back, or its use is not on record: %s", result)
					}
					return
				}
				inside := descendants(t, gateway)
				if n.Backend.Engine != "" {
					inside = testbed.SharedEngine(t, n.Backend.Engine).Processes(t, name)
				}
				if !inMemory(t, gateway, token) || !slices.ContainsFunc(inside, func(pid int) bool { return inMemory(t, pid, placeholder) }) {
					t.Fatal("the search of memory doesn't find what is there")
				}
				places := map[string]string{"the result": result, "the gateway's command line": read(t, proc(gateway, "cmdline"))}
				for _, pid := range inside {
					if inMemory(t, pid, token) {
						t.Errorf("the token is in the memory of %q", read(t, proc(pid, "cmdline")))
					}
					for _, name := range []string{"cmdline", "environ"} {
						places[proc(pid, name)] = read(t, proc(pid, name))
					}
				}
				// Besides these, the sandbox sees only read-only folders that were there before the token was.
				root := proc(inside[len(inside)-1], "root")
				for _, dir := range []string{"/etc", "/tmp", "/dev/shm", "/.bulkhead-ca"} {
					collect(t, root+dir, places)
				}
				talk.End()
				places["stderr"] = talk.Stderr()
				collect(t, filepath.Dir(u.Bulkhead), places)
				for place, content := range places {
					if strings.Contains(content, token) {
						t.Errorf("the token is in %s", place)
					}
				}
				if len(u.Audit(audit.SecretUsed)) == 0 {
					t.Error("the use is not on record")
				}
			})
		}
	})
}

func proc(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(data)
}

func collect(t *testing.T, dir string, places map[string]string) {
	testbed.Must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			places[path] = read(t, path)
		}
		return err
	}))
}

// descendants lists parents before their children.
func descendants(t *testing.T, pid int) (pids []int) {
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	testbed.Must(t, err)
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(append(pids, child), descendants(t, child)...)
		}
	}
	return pids
}

// inMemory searches all the writable memory of a process that the test started.
func inMemory(t *testing.T, pid int, text string) bool {
	mem, err := os.Open(proc(pid, "mem"))
	testbed.Must(t, err)
	defer mem.Close()
	const step = 1 << 20
	buf := make([]byte, step+len(text))
	for line := range strings.Lines(read(t, proc(pid, "maps"))) {
		var from, to int64
		var mode string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &from, &to, &mode); err != nil || !strings.HasPrefix(mode, "rw") {
			continue
		}
		for ; from < to; from += step {
			if n, _ := mem.ReadAt(buf[:min(int64(len(buf)), to-from)], from); bytes.Contains(buf[:n], []byte(text)) {
				return true
			}
		}
	}
	return false
}
