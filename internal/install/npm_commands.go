package install

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// inspect takes versions from a lock that was read before any script ran.
func (n npm) inspect(j *job, lock map[string]locked) (*record, error) {
	t, err := j.openTree("")
	if err != nil {
		return nil, err
	}
	defer t.Close()
	rec := &record{Commands: map[string]command{}}
	for i, p := range j.packages {
		folder := modules + p.Name
		entry := lock[folder]
		for name, file := range entry.Bin {
			file = path.Join(folder, file)
			if _, taken := rec.Commands[name]; !taken && plainWord(name) && t.isFile(file) {
				rec.Commands[name] = n.command(t, name, file)
			}
		}
		if i == 0 && len(slices.Compact(slices.Sorted(maps.Values(entry.Bin)))) == 1 {
			rec.Only = slices.Min(slices.Collect(maps.Keys(entry.Bin)))
		} else if _, ok := entry.Bin[path.Base(p.Name)]; i == 0 && ok {
			rec.Only = path.Base(p.Name)
		}
	}
	return rec, nil
}

// command never takes an interpreter's path from the package. If the file is
// not plainly for Node, it is executed, and the sandbox's view decides.
func (n npm) command(t tree, name, file string) command {
	c := command{Path: filepath.FromSlash(file)}
	// Some programs look at the name by which they were called.
	link := filepath.Join(n.bin(), name)
	linked, err := t.Stat(link)
	if own, _ := t.Stat(file); err == nil && os.SameFile(linked, own) {
		c.Path = link
	}
	start, _ := t.read(file, 256)
	first, _, _ := strings.Cut(string(start), "\n")
	if line, ok := strings.CutPrefix(first, "#!"); ok {
		words := strings.Fields(line)
		c.Script = len(words) > 0 && len(words) <= 2 && path.Base(words[len(words)-1]) == "node"
	} else {
		c.Script = slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(file))
	}
	return c
}
