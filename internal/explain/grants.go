package explain

import (
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/view"
)

// addGrants adds what the grants bring along.
func (r *Report) addGrants(m *manifest.Manifest, v view.View) {
	r.Files.Git, r.Files.GitFolders, r.Files.NoCommits, r.Files.InHome = m.Filesystem.Git, v.GitFolders, v.ReadOnlyRepositories(), v.HomeLinks
	r.Env.Passed = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(r.Env.Passed, maps.Keys(v.Env)))))
	r.Env.Withheld = slices.DeleteFunc(r.Env.Withheld, func(name string) bool { return v.Env[name] != "" })
	if len(v.GitFolders) > 0 {
		r.Warnings = append(r.Warnings, "in a git folder, the kernel protects only what exists: if a commondir file or a symlink appears there, "+
			"the server is stopped and that is set aside a moment later, and if your own git rewrites the config, the server is stopped")
	}
}

func (f *Files) grants(p *page) {
	p.row("commits to", f.Git...)
	p.row("git folders", shorten(f.GitFolders)...)
	var rows []string
	for _, tree := range f.NoCommits {
		rows = append(rows, tree+": that takes "+text.Shell("--git", tree))
	}
	p.row("no commits", shorten(rows)...)
	rows = nil
	for _, name := range slices.Sorted(maps.Keys(f.InHome)) {
		rows = append(rows, "~/"+name)
	}
	p.row("in its home", shorten(rows)...)
}
