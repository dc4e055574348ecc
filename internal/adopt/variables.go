package adopt

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/broker/credential"
	"github.com/bulkhead/bulkhead/internal/clients"
	"github.com/bulkhead/bulkhead/internal/config"
)

// A client fills in its variables in its own file alone. So each one that a
// command uses stays there, as the value of a variable with this prefix, and
// Bulkhead's config takes it from the environment.
const carrier = config.ArgPrefix

const (
	projectVariable = "${project}"
	// standIn takes the place, in a trial, of what only the client knows.
	standIn = "stand-in-for-a-value-of-the-client"
)

// replaceVariables calls with for each of a client's variables in s: as it is written, and its inside.
func replaceVariables(s string, kind clients.Variables, with func(written, inside string) string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(s, "$")
		if !found {
			return out.String() + s
		}
		out.WriteString(before)
		end := strings.IndexFunc(rest+" ", func(r rune) bool { return credential.NotAlphanumeric(r) && r != '_' })
		inside, after, closed := strings.Cut(strings.TrimPrefix(rest, "{"), "}")
		switch {
		case kind != clients.None && strings.HasPrefix(rest, "{") && closed && inside != "":
			out.WriteString(with("${"+inside+"}", inside))
			s = after
		case kind == clients.Shell && end > 0:
			out.WriteString(with("$"+rest[:end], rest[:end]))
			s = rest[end:]
		default:
			out.WriteByte('$')
			s = rest
		}
	}
}

// syntax is the client's. In a file of no known client, $NAME counts if it is in capitals and starts the value.
func (m *move) syntax(s string) clients.Variables {
	c := m.server.config.Client
	if name, _, _ := strings.Cut(s, "/"); c.ID == "" && len(name) > 1 && name[0] == '$' && strings.Trim(name[1:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" {
		return clients.Shell
	}
	return c.Variables
}

// literal is s without its variables.
func (m *move) literal(s string) string {
	return replaceVariables(s, m.syntax(s), func(string, string) string { return "" })
}

func (m *move) hasVariable(s string) bool { return m.literal(s) != s }

// folderOf returns what a variable that names a folder means when no client says otherwise.
func (m *move) folderOf(inside string) string {
	switch strings.TrimPrefix(inside, "env:") {
	case "workspaceFolder", "workspaceRoot", "cwd", "PWD", "CLAUDE_PROJECT_DIR", "CLAUDE_PROJECT_DIR:-.":
		return cmp.Or(m.server.Project, projectVariable)
	case "userHome", "HOME", "USERPROFILE":
		return m.caller.Dirs.UserHome
	case "pathSeparator", "/":
		return string(filepath.Separator)
	}
	return ""
}

// expand fills in s as the client would, and lists the variables that have no value here.
func (m *move) expand(s string) (value string, unknown []string) {
	value = replaceVariables(s, m.syntax(s), func(written, inside string) string {
		name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(inside, "env:"), ":-")
		if id, ok := strings.CutPrefix(inside, "input:"); ok {
			fallback, _ = m.server.file.Input(id)
			hasFallback = fallback != ""
		}
		switch folder := m.folderOf(inside); {
		case folder != "":
			return strings.ReplaceAll(folder, projectVariable, m.project)
		case inside == "workspaceFolderBasename":
			return filepath.Base(m.project)
		case os.Getenv(name) != "":
			return os.Getenv(name)
		case hasFallback:
			return fallback
		}
		unknown = append(unknown, written)
		return standIn
	})
	return value, unknown
}

// suppliedIn is what the client would supply in another project.
func (m *move) suppliedIn(project string) map[string]string {
	there, supplied := *m, maps.Clone(m.supplied)
	there.project = project
	for _, v := range m.kept {
		supplied[v.Name], _ = there.expand(v.Value)
	}
	return supplied
}

// forTrial is expand, with a note of each stand-in.
func (m *move) forTrial(s string) string {
	value, unknown := m.expand(s)
	for _, written := range unknown {
		m.note("it is tried with a stand-in for " + written + ", which only the client knows")
	}
	return value
}

// asksPassword reports whether s uses an input that the client hides as it is typed.
func (m *move) asksPassword(s string) (password bool) {
	replaceVariables(s, m.syntax(s), func(_, inside string) string {
		if id, ok := strings.CutPrefix(inside, "input:"); ok {
			_, hidden := m.server.file.Input(id)
			password = password || hidden
		}
		return ""
	})
	return password
}

// carry returns a word as Bulkhead's config must have it. It is sure if each
// of its variables has a default that names a folder, so that it can be granted.
func (m *move) carry(word string) (carried string, sure bool) {
	sure = true
	carried = replaceVariables(word, m.syntax(word), func(written, inside string) string {
		if inside == "project" {
			return written
		}
		bare, fallback, _ := strings.Cut(strings.TrimPrefix(inside, "env:"), ":-")
		name := m.freeName(carrier+strings.Join(credential.Words(bare), "_"), written)
		m.keep(name, written)
		folder := m.folderOf(inside)
		if sure = sure && folder != ""; strings.Contains(strings.ReplaceAll(folder, projectVariable, ""), "}") {
			folder, sure = "", false
		}
		return "${env:" + name + ":-" + cmp.Or(folder, fallback) + "}"
	})
	return carried, sure
}
