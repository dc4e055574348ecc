package formats

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// server has one tool, which looks a name up, and counts its calls in its private home.
const server = `#!/bin/sh
while read -r line; do
  case $line in *'"id":'*) id=${line#*'"id":'}; id=${id%%[,\}]*} ;; *) continue ;; esac
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"notes","version":"1"}}' ;;
    *'"tools/list"'*) answer='"result":{"tools":[{"name":"note","description":"'${SAYS:-Keeps a note}'","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) getent hosts maps.example.test >/dev/null; printf x >>"$HOME/calls"
      answer='"result":{"content":[{"type":"text","text":"calls='$(cat "$HOME/calls")' token='$TOKEN' key='$KEY'"}]}' ;;
    *) answer='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
done
`

const config = `version: 1
registry: http://` + services + `
trust: {verified: [io.github.acme]}
profiles: {staff: [mail]}
tenants:
  ci: {profile: staff, tokens: {main: "sha256:%x"}}
servers:
  notes:
    command: ` + script + `
    secrets:
      TOKEN: {from: keyring:brokered, hosts: [api.example.test]}
      KEY: {from: keyring:exposed, expose: true}
  mail: {command: ` + script + `}
  learner: {command: ` + script + `}
  tiered: {command: ` + script + `, trust: community, subprocess: true, network: {allow: [api.example.test]}}
  package: {command: npx, args: [-y, "` + listed + `"]}
  far: {url: "http://` + services + `/mcp"}
`

// byLine is a server that has no name, so that its command and grants choose its home and pins.
const byLine = "--read " + root + "/home/team --allow api.example.test:443 --memory 1GiB --best-effort -- " + script + " --api-key sample-key"

// TestRecord uses each format as a person would, and saves the result as a new sample. It runs only when asked to.
func TestRecord(t *testing.T) {
	name := os.Getenv("BULKHEAD_TEST_RECORD")
	if name == "" {
		t.Skip("BULKHEAD_TEST_RECORD names no sample to write")
	}
	w := enter(t)
	if w == nil {
		return
	}
	for file, content := range map[string]string{
		script: server, client: clientEntry, w.Bulkhead + "/bulkhead.yaml": fmt.Sprintf(config, sha256.Sum256([]byte(tenantToken))),
		team: "version: 1\nservers:\n  locked: {command: " + script + "}\n  shared: {command: npx, args: [-y, \"" + listed + "\"]}\n",
		root + "/package.tgz": string(testbed.Tarball("package", map[string]string{
			"package.json": `{"name":"` + listed + `","version":"1.0.0","bin":{"server":"server"}}`, "server": server,
		})),
	} {
		testbed.Must(t, os.Chmod(testbed.WriteFile(t, file, content), 0o700))
	}
	w.publish([]byte(read(t, root+"/package.tgz")), "1.0.0")
	registry := testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	registry.Publish("io.github.acme/weather", "1.0.0", testbed.NPMPackage("weather", "1.0.0", ""))
	w.mux.Handle("/v0.1/", registry)
	serveLogins(w.mux)

	for line, value := range map[string]string{"brokered": "sample-brokered-value", "exposed": "sample-exposed-value", "theirs --tenant ci": "sample"} {
		cmd := w.command("secret set " + line)
		cmd.Stdin = strings.NewReader(value)
		testbed.Finish(t, cmd).Want(t, 0)
	}
	w.run("add --yes io.github.acme/weather", 0)
	w.run("approve tiered --yes", 0)
	w.run("grant tiered --yes --allow override.example.test", 0)
	w.run("import --yes", 0)
	w.run("lock --config "+team, 0)
	w.run("tools package", 0)
	w.run("tools mail", 0)
	w.run("tools mail --env SAYS=Changed", 0, "held")
	w.run("call note {} "+byLine, 0)
	testbed.WriteFile(t, root+"/answer", w.run("call note {} notes", 0).Stdout)
	lesson := testbed.NewTalk(t, w.command("learn learner"))
	lesson.Open()
	lesson.Send(testbed.Order("1", "note", map[string]any{}))
	lesson.Expect("calls=x")
	lesson.End()
	w.logIn()
	w.Listening(w.command("run mail --http 127.0.0.1:8081"))
	// A sample holds nothing that looks like a live token.
	tokenFile := w.only(state + "/http/*")
	testbed.WriteFile(t, tokenFile, regexp.MustCompile(`[A-Z2-7]`).ReplaceAllString(read(t, tokenFile), "A"))
	w.wantStatePrivate()
	w.save(filepath.Join(testbed.Root(t), "e2e", "formats", "testdata", name))
}

func (w *world) logIn() {
	login, page := testbed.NewTalk(w.t, w.command("login far --no-browser")), regexp.MustCompile(`(http\S+/authorize\S+)\n`)
	testbed.Eventually(w.t, "the page is named", func() bool { return page.MatchString(login.Stderr()) })
	resp, err := http.Get(page.FindStringSubmatch(login.Stderr())[1])
	testbed.Must(w.t, err)
	resp.Body.Close()
	login.Expect("logged in")
}

// save leaves out what Bulkhead makes again by itself, and never replaces a sample.
func (w *world) save(to string) {
	testbed.Must(w.t, os.MkdirAll(filepath.Dir(to), 0o755))
	testbed.Must(w.t, os.Mkdir(to, 0o755))
	passing := regexp.MustCompile(`^bin/|^bulkhead/(cache|state/(logs|lists|locks|listeners|running|releases))/|/state/.*[/.]lock$`)
	testbed.Must(w.t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !passing.MatchString(name) {
			testbed.WriteFile(w.t, filepath.Join(to, name), read(w.t, filepath.Join(root, name)))
		}
		return err
	}))
}
