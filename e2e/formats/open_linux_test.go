package formats

import (
	"encoding/base64"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestWhatEachReleaseStoredStillOpens(t *testing.T) {
	samples, err := os.ReadDir("testdata")
	if err != nil || len(samples) == 0 {
		t.Fatalf("there is no sample: %v", err)
	}
	for _, sample := range samples {
		t.Run(sample.Name(), func(t *testing.T) {
			if w := enter(t); w != nil {
				w.restore(filepath.Join("testdata", sample.Name()))
				w.wantNewerVersionsRefused()
				w.wantEverythingInForce()
				w.wantStatePrivate()
			}
		})
	}
}

func (w *world) restore(sample string) {
	testbed.Must(w.t, fs.WalkDir(os.DirFS(sample), ".", func(name string, entry fs.DirEntry, err error) error {
		switch to := filepath.Join(root, name); {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(to, 0o700)
		default:
			return os.WriteFile(to, []byte(read(w.t, filepath.Join(sample, name))), 0o700)
		}
	}))
	w.publish([]byte(read(w.t, root+"/package.tgz")), "2.0.0") // which can't be had, so only the recorded version starts
}

func (w *world) wantEverythingInForce() {
	answer := strings.TrimSpace(read(w.t, root+"/answer")) // a server may have stored its placeholder
	w.run("call note {} notes", 0, strings.Replace(answer, "calls=x", "calls=xx", 1), "key=sample-exposed-value")
	w.run("call note {} "+byLine, 0, "calls=xx ")
	w.run("secret list --tenant ci", 0, "theirs")
	w.run("approve --list", 0, `mail: tool "note" has changed`)
	w.run("tools mail --env SAYS=Other", 0, "held")
	w.run("tools tiered", 0, "note")
	w.run("explain tiered --target override.example.test:443", 0)
	w.run("explain weather", 0, "verified")
	w.run("draft learner", 0, "--allow maps.example.test:443")
	w.run("tools far", 0, "distant")
	w.run("tools package", 0, "note", "api.github.com")
	testbed.Must(w.t, os.RemoveAll(w.only(state+"/pins/locked@*.json"))) // as on a colleague's machine
	w.run("tools locked --env SAYS=Other --config "+team, 0, "held")
	w.run("lock --check --config "+team, 0)
	w.wantTokenOpens("run notes --http 127.0.0.1:8081", strings.TrimSpace(read(w.t, w.only(state+"/http/*"))))
	w.wantTokenOpens("serve --http 127.0.0.1:8082", tenantToken)
	w.run("import --undo --yes", 0)
	if now := read(w.t, client); now != clientEntry {
		w.t.Errorf("the client's file came back as %s", now)
	}
	w.run("audit --server learner --event tool_call", 0, "note")
	w.run("audit verify", 0)
}

func (w *world) wantTokenOpens(line, token string) {
	req, err := http.NewRequest(http.MethodPost, w.Listening(w.command(line)).URL, strings.NewReader(testbed.Initialize))
	testbed.Must(w.t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := http.DefaultClient.Do(req)
	testbed.Must(w.t, err)
	if resp.Body.Close(); resp.StatusCode != http.StatusOK {
		w.t.Errorf("%s: %s", line, resp.Status)
	}
}

var (
	version = regexp.MustCompile(`^(\{\s*"(?:version|v)": ?|version: )\d`)
	inStore = regexp.MustCompile(`("(?:oauth:|import-backup/)[^"]*": \{[^}]*"value": ")([^"]*)`)
)

func newer(content string) string { return version.ReplaceAllString(content, "${1}9") }

// newerInStore is newer for the logins and backups, which are secrets' values.
func newerInStore(content string) string {
	return inStore.ReplaceAllStringFunc(content, func(entry string) string {
		parts := inStore.FindStringSubmatch(entry)
		value, _ := base64.StdEncoding.DecodeString(parts[2])
		return parts[1] + base64.StdEncoding.EncodeToString([]byte(strings.Replace(newer(string(value)), `"url":`, `"renamed":`, 1)))
	})
}

// wantNewerVersionsRefused also shows that each file is still found under its name.
func (w *world) wantNewerVersionsRefused() {
	for _, c := range []struct {
		file, line string
		change     func(string) string
	}{
		{w.Bulkhead + "/bulkhead.yaml", "grant mail --yes --allow a.test", newer},
		{filepath.Dir(team) + "/bulkhead.lock", "lock --config " + team, newer},
		{state + "/pins/mail@*.json", "tools mail", newer},
		{state + "/pins/server@*.json", "tools " + byLine, newer},
		{state + "/catalog/package@*.json", "tools package", newer},
		{state + "/installs/*.json", "tools package", newer},
		{state + "/trust/servers/tiered@*/override.json", "grant tiered --yes --allow a.test", newer},
		{state + "/trust/receipts/*.json", "tools weather", newer},
		{state + "/drafts/*.json", "learn learner", newer},
		{state + "/secrets/store.json", "secret rm exposed", newer},
		{state + "/secrets/store.json", "login far --no-browser", newerInStore},
		{state + "/secrets/store.json", "import --undo --yes", newerInStore},
		{state + "/secrets/imports.json", "import --undo --yes", newer},
		{state + "/audit/head", "tools mail", newer},
	} {
		file := w.only(c.file)
		was := read(w.t, file)
		changed := c.change(was)
		testbed.WriteFile(w.t, file, changed)
		got := testbed.Finish(w.t, w.command(c.line))
		if got.Status == 0 || !regexp.MustCompile("newer Bulkhead|upgrade Bulkhead").MatchString(got.Stdout+got.Stderr) || read(w.t, file) != changed {
			w.t.Errorf("with a newer %s, %s gave %+v", c.file, c.line, got)
		}
		testbed.WriteFile(w.t, file, was)
	}
}

// wantStatePrivate leaves out what servers have made in their homes.
func (w *world) wantStatePrivate() {
	testbed.Must(w.t, filepath.WalkDir(state, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
			w.t.Errorf("%s has the mode %v", path, info.Mode())
		}
		if entry.IsDir() && filepath.Base(filepath.Dir(path)) == "homes" {
			return fs.SkipDir
		}
		return nil
	}))
}
