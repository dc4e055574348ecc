package adopt

import (
	"cmp"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Grants is what a server may touch.
type Grants struct {
	Read    []string      `json:"read,omitempty"`
	Write   []string      `json:"write,omitempty"`
	Network manifest.Mode `json:"network"`
	Allow   []string      `json:"allow,omitempty"`
	Private []string      `json:"private,omitempty"`
	Secrets []Secret      `json:"secrets,omitempty"`
}

// Secret is brokered to its hosts, or else exposed.
type Secret struct {
	Name    string   `json:"name"`
	Hosts   []string `json:"hosts,omitempty"`
	Exposed bool     `json:"exposed"`
	// Stored is its name in the secret store. Without one, the client supplies it.
	Stored string `json:"stored,omitempty"`
}

func grantsOf(m *manifest.Manifest) *Grants {
	g := &Grants{Read: slices.Clone(m.Filesystem.Read), Write: slices.Clone(m.Filesystem.Write), Network: m.Network.Mode, Allow: m.Network.Allow, Private: m.Network.Private}
	for _, mount := range m.Filesystem.Mounts {
		if mount.Writable {
			g.Write = add(g.Write, mount.Source)
		} else {
			g.Read = add(g.Read, mount.Source)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		s := m.Secrets[name]
		shown := Secret{Name: name, Hosts: s.Hosts, Exposed: s.Expose}
		if s.From.Kind == manifest.FromKeyring {
			shown.Stored = s.From.Ref
		}
		g.Secrets = append(g.Secrets, shown)
	}
	return g
}

// proposeFolders grants the paths that the entry names: as the catalog says
// for a server that it knows, and else for reading.
func (m *move) proposeFolders(own int) {
	for _, v := range m.env {
		_, isSecret := m.entry.Secrets[v.Name]
		switch {
		case isSecret || among(v.Name, "PATH HOME TMPDIR TEMP TMP SHELL"):
		case m.known == nil:
			m.proposePath(v.Value, false, false)
		case slices.ContainsFunc(m.known.Settings, func(s catalog.Setting) bool { return s.File && s.Name == v.Name }):
			m.proposePath(v.Value[:max(0, strings.LastIndexAny(v.Value, `/\`))], true, false)
		}
	}
	for i := own; i < len(m.argv); i++ {
		flag, value := "", m.argv[i]
		if strings.HasPrefix(value, "-") {
			flag, value, _ = strings.Cut(value, "=")
		} else if strings.HasPrefix(m.argv[i-1], "-") && i > own {
			flag = m.argv[i-1]
		}
		if _, _, token := m.splitToken(i); token != "" {
			continue
		}
		if m.known == nil {
			m.proposePath(m.anchor(strings.TrimPrefix(value, "sqlite://"), i, false), false, false)
		} else if k := slices.IndexFunc(m.known.Folders, func(f catalog.Folder) bool { return f.Flag == flag }); k >= 0 && value != "" {
			m.proposePath(m.anchor(value, i, true), m.known.Folders[k].Write, true)
		}
	}
	if dir := m.server.original.Dir; dir != "" && (m.known == nil || m.known.Folders == nil) {
		m.proposePath(m.anchor(".", 0, true), false, false)
	}
	if f := &m.entry.Filesystem; m.known == nil && f.Read != nil {
		m.note("the paths that it names are read-only; if it must write there: bulkhead grant " + entryMark + " --write PATH")
	}
}

// proposePath takes a path that exists. Unless the catalog says that the server is about that folder, it leaves out the broad ones.
func (m *move) proposePath(word string, write, vouched bool) {
	home := m.caller.Dirs.UserHome
	here, _ := m.expand(strings.ReplaceAll(word, projectVariable, m.project))
	if here == "~" || strings.HasPrefix(here, "~/") {
		here = home + here[1:]
	}
	info, err := os.Stat(here)
	if strings.Contains(here, standIn) && vouched {
		m.note("only the client knows the folder that it is given; grant it with: bulkhead grant " + entryMark + " --write PATH")
	}
	if !filepath.IsAbs(here) || err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return
	}
	here = filepath.Clean(here)
	if !vouched && !strings.HasPrefix(word, "$") {
		top, _, _ := strings.Cut(strings.TrimPrefix(here, "/"), "/")
		if strings.HasPrefix(home+"/", strings.TrimSuffix(here, "/")+"/") || here == "/tmp" || among(top, "usr bin sbin lib lib64 proc sys dev run") {
			return
		}
	}
	if !vouched && (here == home && !strings.Contains(word, "workspace") && word != projectVariable || strings.HasPrefix(here, home+string(filepath.Separator)+".") && info.IsDir()) {
		m.note("it names " + here + ", which is too broad to grant unasked; if it needs that: bulkhead grant " + entryMark + " --read PATH")
		return
	}
	// A database keeps its journal beside it.
	if !info.IsDir() && among(filepath.Ext(here), ".db .sqlite .sqlite3") {
		word, here = word[:max(0, strings.LastIndexAny(word, `/\`))], filepath.Dir(here)
		if here == home || here == "/tmp" {
			m.note("its database needs a folder of its own, and then: bulkhead grant " + entryMark + " --write FOLDER")
			return
		}
	}
	path, sure := m.carry(word)
	if !sure {
		path = here // what the variable holds now, and no more
	}
	if f := &m.entry.Filesystem; write {
		f.Write = add(f.Write, path)
	} else {
		f.Read = add(f.Read, path)
	}
}

// proposeHosts allows the hosts of the URLs that the entry names.
func (m *move) proposeHosts() {
	n := &m.entry.Network
	var brokered, named []string
	for _, s := range m.entry.Secrets {
		brokered = add(brokered, s.Hosts...)
	}
	ports := map[string]string{}
	for name, value := range m.settings() {
		ports[name] = value
	}
	for name, value := range m.settings() {
		if strings.Contains(strings.ToUpper(name), "PROXY") || strings.Contains(strings.ToUpper(name), "REGISTRY") || strings.Contains(name, "INDEX") {
			continue
		}
		hosts := urlHosts(value)
		if stem, ok := strings.CutSuffix(name, "HOST"); ok && hosts == nil {
			usual := map[string]string{"PG": "5432", "POSTGRES_": "5432", "MYSQL_": "3306", "REDIS_": "6379"}[stem]
			if port := cmp.Or(ports[stem+"PORT"], usual); port != "" && stem != "" {
				hosts = appendRule(nil, value, port)
			}
		}
		named = add(named, slices.DeleteFunc(hosts, func(rule string) bool { return strings.Contains(rule, standIn) })...)
	}
	// An entry's own secrets and rules take the place of the catalog's.
	if m.known != nil && (len(m.entry.Secrets) > 0 || named != nil) {
		usual := m.known.Hosts
		if _, elsewhere := m.address(); brokered == nil && !elsewhere {
			usual = m.known.AllHosts()
		}
		if n.Allow = add(n.Allow, usual...); m.known.AnyHost {
			n.Mode = string(manifest.All)
		}
	}
	for _, rule := range named {
		host, port, _ := net.SplitHostPort(rule)
		if !slices.Contains(brokered, rule) && (port != "443" || !slices.Contains(brokered, host)) {
			n.Allow = add(n.Allow, rule)
		}
		if isInwardName(host) {
			n.Private = add(n.Private, host)
		}
	}
}
