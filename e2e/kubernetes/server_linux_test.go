//go:build full

package kubernetes

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// baked lays a package and what it needs out as bulkhead install does.
func baked(t *testing.T, modules, name, command string) testbed.Rootfs {
	const tree = "/opt/mcp/node_modules"
	link, err := os.Readlink(filepath.Join(modules, ".bin", command))
	testbed.Must(t, err)
	root := testbed.Rootfs{Programs: []string{"node"}, Trees: map[string]string{}, Links: map[string]string{tree + "/.bin/" + command: link}}
	var add func(from, name string)
	add = func(from, name string) {
		for ; len(from) >= len(filepath.Dir(modules)); from = filepath.Dir(from) {
			folder := filepath.Join(from, "node_modules", name)
			data, err := os.ReadFile(folder + "/package.json")
			if err != nil {
				continue
			}
			if place := tree + strings.TrimPrefix(folder, modules); root.Trees[place] == "" {
				root.Trees[place] = folder
				var description struct{ Dependencies, PeerDependencies map[string]string }
				testbed.Must(t, json.Unmarshal(data, &description))
				for needed := range description.Dependencies {
					add(folder, needed)
				}
				for needed := range description.PeerDependencies {
					add(folder, needed)
				}
			}
			return
		}
	}
	add(filepath.Dir(modules), name)
	return root
}

func TestARealServerAnswersFromAPodWithATokenThatItNeverHolds(t *testing.T) {
	const (
		image, pkg = "localhost/github:test", "@modelcontextprotocol/server-github"
		token      = "ghp_0123456789canary0123456789canary0123"
		word, key  = "a-word-for-the-server", "a-key-in-a-file"
	)
	modules := testbed.NPM(t, "servers")
	w := newWorld(t)
	if testbed.GivenCluster() == nil {
		w.cluster.Import(t, image, baked(t, modules, pkg, "mcp-server-github"), testbed.ImageConfig{})
	}
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	var seen atomic.Value
	var strays atomic.Int32
	n.HTTPS("api.github.com:443", http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if seen.Store(r.Header.Get("Authorization")); r.URL.Query().Get("q") == "elsewhere" {
			http.Redirect(reply, r, "https://other.example.test/", http.StatusFound)
			return
		}
		reply.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(reply, `{"echo": %q}`, r.Header.Get("Authorization"))
	}))
	n.HTTPS("other.example.test:443", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	w.User = n.User(t)
	w.cluster.Use(w.User)
	w.Env = append(w.Env, "GITHUB_PERSONAL_ACCESS_TOKEN="+token)
	w.Config(fmt.Sprintf(`version: 1
kubernetes: {namespace: %s, fence: init-container}
servers:
  github:
    isolation: kubernetes
    image: %s
    command: npx
    args: [-y, "%s@2025.4.8", %s]
    env: {SETTING: %[4]s}
    secrets: {GITHUB_PERSONAL_ACCESS_TOKEN: {hosts: [api.github.com]}, KEY: {from: "file:%s", as_file: true}}
`, unplugged, image, pkg, word, testbed.WriteFile(t, w.Home+"/key", key)))
	talk := testbed.NewTalk(t, w.Command("serve"))
	talk.Open()
	search := func(id, query string) string {
		talk.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":"github__search_users","arguments":{"q":%q}}}`, id, query))
		return talk.Expect(fmt.Sprintf(`"id":%q`, id))
	}

	result := search("first", word)
	if seen.Load() != "Bearer "+token || !strings.Contains(result, "Bearer ghp_") || strings.Contains(result, token) || len(w.Audit(audit.SecretUsed)) == 0 {
		t.Fatalf("the host saw %v, and the call gave %s\n%s", seen.Load(), result, talk.Stderr())
	}
	search("redirected", "elsewhere")
	if blocked := w.Audit(audit.EgressBlocked); strays.Load() != 0 || len(blocked) == 0 || blocked[0].Target != "other.example.test" {
		t.Errorf("another host had %d requests; on record: %+v", strays.Load(), blocked)
	}

	pod := w.onlyPod(unplugged, "github")
	w.inside(unplugged, pod, "nc", "-w", "2", testbed.NodeAddr, "443").Want(t, 1, "unreachable")
	if logs := w.cluster.Run(t, "logs", "--namespace", unplugged, pod, "--all-containers"); logs != "" {
		t.Errorf("the pod's logs hold %q", logs)
	}
	told := w.cluster.Run(t, "get", "--namespace", unplugged, pod, "--output=json")
	for _, pid := range children(talk.Cmd.Process.Pid) {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		told += string(line)
	}
	if !strings.Contains(told, "exec\x00--stdin") {
		t.Errorf("kubectl's command line was not found: %s", told)
	}
	for _, private := range []string{"ghp_", word, key, pkg, "CERTIFICATE", "SETTING"} {
		if strings.Contains(told, private) {
			t.Errorf("%s is in the pod's spec or on a command line", private)
		}
	}

	w.cluster.Run(t, "delete", "--namespace", unplugged, pod)
	if result := search("after", word); !strings.Contains(result, "Bearer ghp_") || w.onlyPod(unplugged, "github") == pod {
		t.Errorf("after its pod was deleted, the call gave %s", result)
	}
	if talk.End(); !strings.Contains(talk.Stderr(), "was deleted") {
		t.Errorf("the loss was not explained: %s", talk.Stderr())
	}
	w.awaitNoPods(unplugged, "github")
}

func TestEachPieceOfCodeRunsInAPodOfItsOwn(t *testing.T) {
	w := newWorld(t)
	talk := testbed.NewTalk(t, w.Command(append([]string{"code"}, testbed.PodFlags()...)...))
	talk.Open()
	run := func(code, want string) (network string) {
		t.Helper()
		talk.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"run","method":"tools/call","params":{"name":"execute_code","arguments":{"language":"shell","timeoutMs":60000,"workspace":"w","code":%q}}}`,
			code+"; cat /sys/class/net/eth0/address >&2"))
		var answer struct {
			Result struct {
				StructuredContent struct{ Stdout, Stderr, Isolation string }
			}
		}
		line := talk.Expect(`"id":"run"`)
		testbed.Must(t, json.Unmarshal([]byte(line), &answer))
		got := answer.Result.StructuredContent
		lines := strings.Fields(got.Stderr)
		if got.Stdout != want || got.Isolation != "kubernetes" || len(lines) == 0 {
			t.Fatal(line)
		}
		return lines[len(lines)-1]
	}
	first := run("id -u; pwd; head -c 40000000 /dev/zero >big; wc -c <big; rm big; node -p 6*7 | tee kept /tmp/lost", "10001\n/app/scratch\n33554432\n42\n")
	if second := run("cat kept; ls /tmp", "42\n"); second == first {
		t.Errorf("both ran in the pod whose link is %s", first)
	}
	talk.End()
	w.awaitNoPods(unplugged, "code")
}

func TestAServerThatListensAnswersFromItsPod(t *testing.T) {
	w := newWorld(t)
	source, err := os.ReadFile("../listen/testdata/web.js")
	testbed.Must(t, err)
	talk := testbed.NewTalk(t, w.Command(slices.Concat([]string{"run", "--url", "http://localhost:3000/mcp"}, testbed.PodFlags(),
		[]string{"--", "node", "-e", string(source), "web", "3000"})...))
	talk.Open()
	talk.Send(`{"jsonrpc":"2.0","id":"call","method":"tools/call","params":{"name":"headers","arguments":{}}}`)
	if answer := talk.Expect(`"id":"call"`); !strings.Contains(answer, "localhost:3000") {
		t.Error(answer)
	}
	if status, _ := talk.End(); status != 0 {
		t.Errorf("status %d: %s", status, talk.Stderr())
	}
}
