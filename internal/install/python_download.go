package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/install/registry"
	"github.com/bulkhead/bulkhead/internal/lockfile"
)

// downloadPython has uv fetch one of its own Pythons into Bulkhead's cache, as
// uvx would into the user's folder. It returns nothing if uv has none, or may not.
func (u uv) downloadPython(ctx context.Context, outer *job, version string) (string, error) {
	from := u.config.Pythons
	if from.Off || u.line.NoPythonDownloads {
		return "", nil
	}
	r := *u.request
	r.slot = newSlot(outer.host.Dirs, fmt.Sprintf("cpython-%s-%.12x", version, sha256.Sum256(fmt.Append(nil, from, u.confined(), platform))))
	j := &job{request: &r, host: outer.host, roots: outer.roots}
	lock, err := r.slot.lock(ctx, func() { j.say("waiting for another download of Python %s", version) })
	if err != nil {
		return "", cmp.Or(ctx.Err(), unwritable(err))
	}
	defer lock.Close()
	defer r.slot.tidy()
	rec, err := r.slot.read()
	if err == nil && (rec == nil || !r.slot.holds(rec)) {
		if rec != nil {
			version = rec.Packages[0].Version
		}
		rec, err = j.fetchPython(ctx, from, version)
	}
	if rec == nil || err != nil {
		return "", err
	}
	return filepath.Join(r.slot.tree(rec), rec.Commands["python"].Path), nil
}

func (j *job) fetchPython(ctx context.Context, from registry.Pythons, version string) (*record, error) {
	tool, err := j.tool("uv")
	if err == nil {
		err = j.makeFolders(newTreeName())
	}
	if err != nil {
		return nil, err
	}
	s := step{name: "uv python list", program: tool, silent: true, env: map[string]string{
		"UV_NO_CONFIG": "1", "UV_CACHE_DIR": j.scratch, "UV_NO_PROGRESS": "1", "UV_PYTHON_INSTALL_DIR": j.tree,
	}}
	if from.Mirror != "" {
		s.env["UV_PYTHON_INSTALL_MIRROR"] = from.Mirror
	}
	if from.List != "" {
		if s.env["UV_PYTHON_DOWNLOADS_JSON_URL"], err = j.givePythonList(ctx, from.List); err != nil {
			return nil, err
		}
	}
	var offers []struct{ Key, Version, URL string }
	s.args = []string{"python", "list", "--offline", "--only-downloads", "--output-format", "json", "cpython@" + version}
	if out, err := j.output(ctx, s); err != nil || json.Unmarshal([]byte(out), &offers) != nil {
		return nil, ctx.Err()
	}
	for len(offers) > 0 && !isVersion(offers[0].Version) {
		offers = offers[1:] // a release candidate
	}
	if len(offers) == 0 {
		return nil, nil
	}
	offer := offers[0]
	j.say("downloading Python %s", offer.Version)
	resp, network, err := j.visit(ctx, launcher.Source{URL: offer.URL}, offer.URL)
	if err != nil {
		return nil, err
	}
	resp.Body.Close()
	s.name, s.args = "uv python install", []string{"python", "install", "--no-bin", "--no-registry", offer.Key}
	s.silent, s.via = false, &access{network: network}
	s.remedy = "check your network and python-install-mirror, or install it yourself: uv python install " + version
	if err := j.run(ctx, s); err != nil {
		return nil, err
	}
	t, err := j.openTree("")
	if err != nil {
		return nil, err
	}
	defer t.Close()
	for _, name := range []string{"bin/python3", "python.exe"} {
		if path := filepath.Join(offer.Key, name); t.isFile(path) {
			rec := &record{V: recordVersion, Ecosystem: launcher.Python, Time: time.Now().UTC(), Tree: filepath.Base(j.tree), Commands: map[string]command{"python": {Path: path}}}
			rec.setPin(&lockfile.Pin{Packages: []Package{{Name: "cpython", Version: offer.Version}}})
			return rec, j.slot.write(rec)
		}
	}
	return nil, unsafe("Python", "has no interpreter")
}

// givePythonList shows uv the user's own list of downloads, as a file.
func (j *job) givePythonList(ctx context.Context, list string) (string, error) {
	path := filepath.Join(j.given, "pythons.json")
	if !strings.HasPrefix(list, "http") {
		f, err := os.Open(list)
		if err != nil {
			return "", unfetched(launcher.Source{URL: list}, err.Error())
		}
		defer f.Close()
		return path, saveAs(path, f)
	}
	resp, _, err := j.visit(ctx, launcher.Source{URL: list}, list)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	return path, saveAs(path, resp.Body)
}
