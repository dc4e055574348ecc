package policy

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAFlagThatExceedsThePolicyIsRefusedNamingTheRule(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	ok, docs, other := w.folder("ok"), w.folder("docs"), w.folder("ok-not")
	key := testbed.WriteFile(t, filepath.Join(other, "key"), "private")
	testbed.Must(t, os.Symlink(other, filepath.Join(docs, "link")))
	for _, dir := range []string{ok, other} {
		ln, err := net.Listen("unix", filepath.Join(dir, "s"))
		testbed.Must(t, err)
		defer ln.Close()
	}
	w.Env = append(w.Env, "TOKEN=0123456789abcdef")
	ceilings := v1 + `ceilings:
  isolation: [native]
  network:
    allow: ["*.example.test:443"]
    deny: [paste.example.test]
    private: [db.example.test]
  filesystem:
    read: [` + docs + `]
    write: [` + ok + `]
  sockets: [` + ok + `/s]
  pin: required
`
	beyond := [][2]string{
		{"--isolation process", "ceilings.isolation"},
		{"--allow other.test", "ceilings.network.allow"},
		{"--allow api.example.test:22", "ceilings.network.allow"},
		{"--allow localhost:5432", "ceilings.network.allow"},
		{"--allow https://paste.example.test/**", "ceilings.network.deny"},
		{"--private api.example.test", "ceilings.network.private"},
		{"--secret TOKEN@other.test", "ceilings.network.allow"},
		{"--read " + other, "ceilings.filesystem.read"},
		{"--read " + docs + "/link", "ceilings.filesystem.read"},
		{"--read " + w.Dir, "ceilings.filesystem.read"},
		{"--write " + docs, "ceilings.filesystem.write"},
		{"--secret-file KEY=" + key, "ceilings.filesystem.read"},
		{"--socket " + other + "/s", "ceilings.sockets"},
		{"--unix-sockets --read " + docs, "ceilings.sockets"},
		{"--pin off", "ceilings.pin"},
	}
	w.Policy(v1)
	for _, c := range beyond {
		w.passes("exec " + c[0] + " -- true")
	}
	const install = "explain --install-allow other.test -- npx -y x"
	w.passes(install)
	w.Policy(ceilings)
	w.refused(install, "ceilings.network.allow")
	for _, c := range beyond {
		w.refused("exec "+c[0]+" -- true", c[1])
	}
	w.refused("exec --network direct -- true", "ceilings.network.allow")
	w.passes("exec --allow api.example.test:443 --private db.example.test --secret TOKEN@api.example.test --read " + docs +
		" --write " + ok + " --socket " + ok + "/s --secret-file KEY=" + testbed.WriteFile(t, docs+"/key", "shared") + " -- true")

	w.Config("servers:\n  own: {command: 'true'}\n  far: {url: 'https://other.test/mcp'}\n  calls: {command: 'true', tools: {rules: {get: {network: [other.test]}}}}\n" +
		"  tiered: {command: 'true', trust: trusted}\n  mounts: {command: docker, args: [run, -i, -v, '" + other + ":/data', img]}\n")
	for _, line := range []string{
		"run own --allow other.test", "tools far", "login far", "call get {} calls", "install own --allow other.test", "explain own --allow other.test",
		"code --allow other.test", "proxy --listen 127.0.0.1:0 --allow other.test", "grant own --yes --allow other.test", "grant tiered --yes --allow other.test",
	} {
		w.refused(line, "ceilings.network.allow")
	}
	w.passes("grant own --yes --allow api.example.test:443")
	w.Policy(strings.Replace(ceilings, "[native]", "[container]", 1))
	w.refused("run mounts", "ceilings.filesystem.write")
}

func TestWhatAKubeContextNamesIsHeldToThePaths(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	docs, other := w.folder("docs"), w.folder("other")
	w.Env = append(w.Env, "KUBECONFIG="+docs+"/config")
	w.Policy(v1 + "ceilings:\n  filesystem:\n    read: [" + docs + "]\n")
	for _, key := range []string{"tokenFile", "client-key", "client-certificate", "certificate-authority"} {
		names := func(dir string) {
			entry := "{" + key + ": " + testbed.WriteFile(t, dir+"/file", "content") + "}"
			testbed.WriteFile(t, docs+"/config", "contexts: [{name: a, context: {cluster: a, user: a}}]\nclusters: [{name: a, cluster: "+entry+"}]\nusers: [{name: a, user: "+entry+"}]\n")
		}
		names(docs)
		w.passes("exec --kube-context a -- true")
		names(other)
		w.refused("exec --kube-context a -- true", "ceilings.filesystem.read")
	}
}

func TestWhatAProgramBringsIsHeldToThePaths(t *testing.T) {
	git := testbed.Tool(t, "git")
	w := newWorld(t)
	if w == nil {
		return
	}
	ok, other := w.folder("ok"), w.folder("other")
	testbed.WriteFile(t, other+"/package.json", `{"name":"other"}`)
	script := testbed.WriteFile(t, other+"/main.sh", "echo ran")
	for _, line := range []string{"init -q", "-c user.name=a -c user.email=a@example.test commit -q --allow-empty -m first", "worktree add -q " + ok + "/tree"} {
		cmd := exec.Command(git, strings.Fields(line)...)
		cmd.Dir, cmd.Env = other, w.Env
		testbed.Finish(t, cmd).Want(t, 0)
	}
	w.Dir = other
	lines := [][2]string{
		{"exec -- sh " + script, "ceilings.filesystem.read"},
		{"exec --dev -- cat main.sh", "ceilings.filesystem.read"},
		{"exec --git " + ok + "/tree -- true", "ceilings.filesystem.write"},
	}
	w.Policy(v1 + "ceilings: {filesystem: {write: [" + ok + ", " + other + "]}}\n")
	for _, c := range lines {
		w.passes(c[0])
	}
	// A user who points an allowed folder elsewhere doesn't move the ceiling, and nor does HOME.
	testbed.Must(t, os.Chmod(ok, 0o777))
	testbed.Must(t, os.Symlink(other, ok+"/link"))
	w.Policy(v1 + "ceilings: {filesystem: {write: [" + ok + "/tree, " + ok + "/link, ~/made-by-the-test]}}\n")
	for _, c := range lines {
		w.refused(c[0], c[1])
	}
	w.refused("exec --read "+ok+"/link -- true", "ceilings.filesystem.read")
	testbed.WriteFile(t, w.Home+"/made-by-the-test/file", "")
	w.refused("exec --read ~/made-by-the-test -- true", "ceilings.filesystem.read")
	w.refused("exec --isolation process -- true", "ceilings.filesystem.read")

	// Bulkhead's own folders need no entry, unless they lead elsewhere.
	w.passes("run --name plain -- true")
	d := dirs.Under(w.Bulkhead, w.Home)
	testbed.Must(t, errors.Join(os.Symlink(other, d.Homes()+"/moved"), os.MkdirAll(d.Cache, 0o700), os.Symlink(other, d.Packages())))
	w.refused("tools --name moved -- true", "ceilings.filesystem.write")
	w.refused(lines[0][0], lines[0][1])
}

func TestAutoComesToAnAllowedKind(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	w.Config("servers: {code: {builtin: code}}\n")
	w.Policy(v1 + "ceilings: {isolation: [process, gvisor]}\n")
	if r := w.Run("explain", "--", "true"); !strings.Contains(r.Stdout, "isolation gvisor, from the machine policy") {
		t.Errorf("auto is not gvisor:\n%s%s", r.Stdout, r.Stderr)
	}
	w.Policy(v1 + "ceilings: {isolation: [process]}\n")
	w.refused("exec -- true", "ceilings.isolation")
	w.refused("code", "ceilings.isolation")
	w.passes("exec --isolation process -- true")

	const wasm = `{"wasmBinaryBase64":"AGFzbQEAAAABBgFgAX8BfwMCAQAHBQEBZgAACgYBBAAgAAs=","functionName":"f","inputNumber":4711}`
	w.Policy(v1 + "ceilings: {isolation: [native]}\n")
	w.passes(`call execute_code {"language":"shell","code":"true"} code --json`, "native")
	w.Run("call", "execute_wasm", wasm, "code").Want(t, 1, "isolation: wasm is refused", "ceilings.isolation")
	w.Policy(v1 + "ceilings: {isolation: [native, wasm]}\n")
	w.passes("call execute_wasm "+wasm+" code", "4711")
}

func TestRequiredPinsHoldInDevelopment(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	w.Dir = w.folder("project")
	line := "tools --dev -- " + w.shifty + " " + w.script("first")
	w.Policy(v1)
	w.passes(line, "first")
	w.script("second")
	w.passes(line, "nothing is held in development")
	w.Policy(v1 + "ceilings: {pin: required}\n")
	if r := w.Run(strings.Fields(line)...); strings.Contains(r.Stdout, "second") || !strings.Contains(r.Stderr, "bulkhead approve") {
		t.Errorf("the change is not held:\n%s%s", r.Stdout, r.Stderr)
	}
}

func TestAnEditBeyondThePolicyIsNotInForce(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	w.Policy(v1 + "ceilings: {network: {allow: [api.example.test]}}\n")
	const beyond = "    network: {allow: [other.test]}\n"
	w.Config("servers:\n" + w.entry("own") + w.entry("wide") + beyond)
	c := testbed.NewTalk(t, w.Command("serve"))
	c.Open()
	c.Send(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	if list := c.Expect(`"id":1`, "own__look"); strings.Contains(list, "wide__") {
		t.Errorf("a server beyond the policy is served: %s", list)
	}
	w.Config("servers:\n" + w.entry("own") + beyond + w.entry("wide") + beyond)
	testbed.Eventually(t, "the edit is refused", func() bool {
		return strings.Contains(c.Stderr(), "the last good policy stays: own: network.allow other.test is refused")
	})
	c.Send(testbed.Order("2", "own__look", map[string]any{}))
	c.Expect(`"id":2`, "RAN")
}
