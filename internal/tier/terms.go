package tier

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Term is one thing that a manifest says.
type Term struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Terms is what a person approves. It is taken from the manifest's JSON, so no
// field can be left out by oversight. Of variables and headers it has the names.
type Terms []Term

// TermsOf leaves out where the manifest came from, and where Bulkhead was started,
// unless that chooses the project that it is shown.
func TermsOf(m *manifest.Manifest) Terms {
	data, err := json.Marshal(m)
	if err != nil {
		panic(err) // as in Manifest.Digest
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(data, &fields)
	var terms Terms
	for key, value := range fields {
		if !slices.Contains([]string{"name", "origin", "dir", "trust"}, key) {
			terms.add(key, value)
		}
	}
	if m.Dev {
		terms = append(terms, Term{"dir", m.Dir})
	}
	for name := range m.Env {
		terms = append(terms, Term{"env", name})
	}
	for name := range m.Headers() {
		terms = append(terms, Term{"headers", name})
	}
	if m.Trust != nil {
		terms = append(terms, Term{"trust", string(m.Trust.Tier)})
	}
	slices.SortFunc(terms, func(a, b Term) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value)) })
	return terms
}

func (ts *Terms) add(key string, value json.RawMessage) {
	var members map[string]json.RawMessage
	var items []string
	var word string
	switch {
	case slices.Contains([]string{"null", "false", `""`, "0"}, string(value)):
	case !strings.HasPrefix(key, "secrets.") && json.Unmarshal(value, &members) == nil:
		for _, name := range slices.Sorted(maps.Keys(members)) {
			ts.add(key+"."+name, members[name])
		}
	case key != "command" && key != "container.args" && json.Unmarshal(value, &items) == nil:
		for _, item := range items {
			*ts = append(*ts, Term{key, item})
		}
	case json.Unmarshal(value, &word) == nil:
		*ts = append(*ts, Term{key, word})
	default:
		*ts = append(*ts, Term{key, string(bytes.TrimSpace(value))})
	}
}

func (ts Terms) values(key string) (values []string) {
	for _, t := range ts {
		if t.Key == key {
			values = append(values, t.Value)
		}
	}
	return values
}

// Cover reports whether next is ts, or differs only in ways that are known to narrow it.
func (ts Terms) Cover(next Terms) bool {
	mode := func(ts Terms) int {
		return slices.Index([]string{"none", "allowlist", "all"}, strings.Join(ts.values("network.mode"), ""))
	}
	narrowerMode := mode(next) >= 0 && mode(next) <= mode(ts)
	for _, t := range next {
		harmless := slices.Contains([]string{"network.deny", "tools.deny", "idle_timeout"}, t.Key) || t.Key == "network.mode" && narrowerMode
		if !harmless && !slices.Contains(ts, t) {
			return false
		}
	}
	return !slices.ContainsFunc(ts, func(t Term) bool { return !slices.Contains(next, t) && !next.mayLack(t) })
}

func (ts Terms) mayLack(t Term) bool {
	switch t.Key {
	case "network.allow": // a URL rule also closes the rest of its host
		return !strings.Contains(t.Value, "://")
	case "filesystem.read": // it may protect a part of a writable folder
		return len(ts.values("filesystem.write")) == 0
	case "network.mode", "network.private", "filesystem.write", "pass_env", "subprocess", "unix_sockets", "install.scripts", "idle_timeout", "publish":
		return true
	}
	return strings.HasPrefix(t.Key, "secrets.")
}
