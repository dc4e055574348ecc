package clientfile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bulkhead/bulkhead/internal/clients"
)

// Var is a variable of an entry's env.
type Var struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Bare is set for a number or a boolean.
	Bare bool `json:"bare,omitempty"`
}

// Start is the part of an entry that an edit changes.
type Start struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Env     []Var    `json:"env"`
}

// Entry is one server of a client's file.
type Entry struct {
	// Keys lead to it from the top of the file. The last is its name.
	Keys []string
	// Project is set for an entry that Claude Code keeps for one folder.
	Project string
	Start
	Dir, EnvFile string
	// Forwarded names the client's own variables that it passes on.
	Forwarded []string
	// Off lists the ways in which it is marked as off. Its client may obey none of them.
	Off    []string
	Remote bool
	// Obstacle says why the entry can't be rewritten, if it can't.
	Obstacle string
}

// Name is what the client calls the server.
func (e Entry) Name() string { return e.Keys[len(e.Keys)-1] }

// sections lists the paths at which clients keep their servers.
func (f *File) sections() [][]string {
	all := [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"mcp.servers"}, {"context_servers"}, {"mcp_servers"}, {"settings", "mcp", "servers"}}
	if projects := f.root.get("projects"); projects != nil {
		for _, project := range projects.members {
			if servers := project.value.get("mcpServers"); !servers.absent() && (servers.kind != table || servers.members != nil) {
				all = append(all, []string{"projects", project.key, "mcpServers"})
			}
		}
	}
	return all
}

// checkSections refuses a file in which the servers that a client reads can't be told.
func (f *File) checkSections() (line int, err error) {
	for _, path := range f.sections() {
		n := f.root
		for _, key := range path {
			if n == nil {
				break
			}
			holds := func(m member) bool { return m.key == key && m.value.get(path[slices.Index(path, key)+1:]...) != nil }
			if n.count(key) > 1 && slices.ContainsFunc(n.members, holds) {
				return f.line(n.member(key).start), fmt.Errorf("the key %q is there twice; merge the two", key)
			}
			n = n.get(key)
		}
		if !n.absent() && n.kind != table {
			return f.line(n.start), fmt.Errorf("%s must hold servers by name", path[len(path)-1])
		}
	}
	return 0, nil
}

// Entries lists the servers, each section's in the file's order.
func (f *File) Entries() (entries []Entry) {
	for _, path := range f.sections() {
		servers := f.root.get(path...)
		if servers == nil {
			continue
		}
		times := map[string]int{}
		for _, m := range servers.members {
			times[m.key]++
		}
		for _, m := range servers.members {
			if times[m.key] == 0 || m.value.kind == str || m.value.kind == null { // "//": "a comment"
				continue
			}
			e := f.entry(append(slices.Clone(path), m.key), m.value)
			if times[m.key] > 1 {
				e = Entry{Keys: e.Keys, Obstacle: "there are two entries of this name"}
			}
			entries, times[m.key] = append(entries, e), 0
		}
	}
	return entries
}

// Entry finds a server by its keys.
func (f *File) Entry(keys []string) (Entry, bool) {
	entries := f.Entries()
	if i := slices.IndexFunc(entries, func(e Entry) bool { return slices.Equal(e.Keys, keys) }); i >= 0 {
		return entries[i], true
	}
	return Entry{}, false
}

// Input returns the default of one of VS Code's inputs, and whether it is a password.
func (f *File) Input(id string) (fallback string, password bool) {
	if inputs := cmp.Or(f.root.get("inputs"), f.root.get("mcp", "inputs")); inputs != nil {
		for _, input := range inputs.items {
			if input.get("id").scalar() == id {
				return input.get("default").scalar(), input.get("password").scalar() == "true"
			}
		}
	}
	return "", false
}

// startOf returns the table that holds command, args and env, and the command's key.
// Older versions of Zed nest them.
func startOf(entry *node) (*node, string) {
	if nested := entry.get("command"); nested != nil && nested.kind == table {
		return nested, "path"
	}
	return entry, "command"
}

func (f *File) entry(keys []string, n *node) Entry {
	e := Entry{Keys: keys, Dir: n.get("cwd").scalar(), EnvFile: n.get("envFile").scalar()}
	if keys[0] == "projects" {
		e.Project = keys[1]
	}
	excluded := cmp.Or(f.root.get("mcp", "excluded"), f.root.get("excludeMCPServers"), &node{})
	if n.get("disabled").scalar() == "true" {
		e.Off = append(e.Off, clients.ByDisabled)
	}
	if n.get("enabled").scalar() == "false" {
		e.Off = append(e.Off, clients.ByEnabled)
	}
	if slices.ContainsFunc(excluded.items, func(name *node) bool { return name.text == e.Name() }) {
		e.Off = append(e.Off, clients.ByExcluded)
	}
	start, command := startOf(n)
	e.Command = start.get(command).scalar()
	hasURL := cmp.Or(n.get("url").scalar(), n.get("serverUrl").scalar(), n.get("httpUrl").scalar()) != ""
	e.Remote = hasURL && (e.Command == "" || n.get("type").scalar() != "stdio")
	for _, name := range cmp.Or(n.get("env_vars"), &node{}).items {
		e.Forwarded = append(e.Forwarded, cmp.Or(name.get("name").scalar(), name.text))
	}
	e.Obstacle = cmp.Or(e.readArgs(start.get("args")), e.readEnv(start.get("env")))
	for _, holder := range []*node{n, start} {
		for _, key := range []string{command, "command", "args", "env", "cwd", "envFile", "disabled", "enabled"} {
			if holder.count(key) > 1 {
				e.Obstacle = fmt.Sprintf("it has the key %q twice", key)
			}
		}
	}
	switch {
	case e.Command == "" && keys[0] == "context_servers":
		e.Obstacle = "an extension starts it, and the entry has no command"
	case e.Command == "" || start.get(command).kind != str:
		e.Obstacle = "the entry has no command"
	case n.get("sandboxEnabled").scalar() == "true":
		e.Obstacle = "it has sandboxEnabled, and Bulkhead can't start inside VS Code's sandbox"
	case n.get("dev", "debug") != nil:
		e.Obstacle = "it has dev.debug, which needs the server's own command"
	case n.get("remote").scalar() == "true":
		e.Obstacle = "it has remote: true, so it may start on another machine"
	}
	return e
}

func (e *Entry) readArgs(args *node) (obstacle string) {
	if args.absent() {
		return ""
	}
	if args.kind != list {
		return "args is not a list"
	}
	for _, arg := range args.items {
		if arg.kind != str && arg.kind != other {
			return "an argument is not text"
		}
		e.Args = append(e.Args, arg.text)
	}
	return ""
}

func (e *Entry) readEnv(env *node) (obstacle string) {
	if env.absent() {
		return ""
	}
	if env.kind != table {
		return "env is not a mapping of names to values"
	}
	seen := map[string]bool{}
	for _, m := range env.members {
		switch {
		case seen[m.key]:
			return "env has a name twice"
		case m.value.kind == list, m.value.kind == table:
			return "a value in env is not text"
		case m.value.kind != null:
			e.Env = append(e.Env, Var{m.key, m.value.text, m.value.kind == other})
		}
		seen[m.key] = true
	}
	return ""
}
