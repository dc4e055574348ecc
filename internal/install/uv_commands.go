package install

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/program"
)

func (u uv) inspect(j *job, python program.Program) (*record, error) {
	base, err := filepath.EvalSymlinks(python.Path)
	if err != nil && u.in == nil {
		return nil, err
	}
	t, err := j.openTree(base)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	rec := &record{Commands: map[string]command{}, Python: python.Path}
	if err := u.relink(t, rec); err != nil {
		return nil, err
	}
	entries, _ := fs.ReadDir(t.FS(), filepath.ToSlash(u.bin()))
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".exe")
		stem, _, _ := strings.Cut(name, ".") // the environment's own scripts have an ending for each shell
		if entry.Type().IsRegular() && plainWord(name) && !slices.Contains([]string{"activate", "activate_this", "deactivate", "pydoc"}, stem) {
			rec.Commands[name] = command{Path: filepath.Join(u.bin(), entry.Name())}
		}
	}
	if own := scriptsOf(t, j.packages[0].Name); len(own) == 1 {
		rec.Only = own[0]
	} else if slices.Contains(own, j.packages[0].Name) {
		rec.Only = j.packages[0].Name
	}
	return rec, nil
}

// relink points the environment's python straight at the base, since the host
// follows that link, and a build could have sent it on a detour.
func (u uv) relink(t tree, rec *record) error {
	link := filepath.Join(u.bin(), "python")
	if u.in != nil {
		rec.Commands["python"] = command{Path: link}
	}
	if u.in != nil || runtime.GOOS == "windows" {
		return nil
	}
	if err := t.Remove(link); err != nil && !os.IsNotExist(err) {
		return unsafe(link, "is not a symlink")
	}
	rec.Commands["python"] = command{Path: link}
	return t.Symlink(rec.Python, link)
}

// scriptsOf lists the executables that a package itself installed.
func scriptsOf(t tree, name string) []string {
	var scripts []string
	records, _ := fs.Glob(t.FS(), venvFolder+"/lib/*/site-packages/*.dist-info/RECORD")
	for _, file := range records {
		if dist, _, _ := strings.Cut(path.Base(path.Dir(file)), "-"); launcher.Normalize(dist) != launcher.Normalize(name) {
			continue
		}
		data, _ := t.metadata(file)
		for line := range strings.Lines(string(data)) {
			if rest, ok := strings.CutPrefix(line, "../../../bin/"); ok {
				script, _, _ := strings.Cut(rest, ",")
				scripts = append(scripts, script)
			}
		}
	}
	return scripts
}
