package tier

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// summary holds labelled lines, each inert and on one line.
type summary struct {
	strings.Builder
	terms Terms
	shown map[string]bool
}

func (s *summary) row(label string, values ...string) {
	for _, value := range values {
		fmt.Fprintf(s, "%-13s%s\n", label, text.Line(value))
		label = ""
	}
}

// take returns a key's values, or else the fallback, and notes that it is dealt with.
func (s *summary) take(key string, fallback ...string) []string {
	s.shown[key] = true
	if values := s.terms.values(key); values != nil {
		return values
	}
	return fallback
}

// Summary words all of a manifest's terms for a person. It has no variable's or secret's value.
func Summary(m *manifest.Manifest) string {
	s := &summary{terms: TermsOf(m), shown: map[string]bool{}}
	if t := m.Trust; t != nil {
		if t.Registry != "" {
			s.row("registry", t.Registry)
		}
		s.row("tier", s.take("trust")[0]+": "+t.Reason)
	}
	if m.Remote != nil {
		s.remote(m)
	} else {
		s.local(m)
	}
	s.row("allow", s.take("network.allow")...)
	s.row("deny", s.take("network.deny")...)
	s.row("private", s.take("network.private")...)
	s.rules(m)
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		s.take("secrets." + name)
		s.row("secret", name+describeSecret(m.Secrets[name]))
	}
	for _, t := range s.terms {
		if !s.shown[t.Key] {
			s.row("also", t.inWords())
		}
	}
	return s.String()
}

// inWords spells out a duration, which a term holds in nanoseconds.
func (t Term) inWords() string {
	if n, err := strconv.ParseInt(t.Value, 10, 64); err == nil && strings.HasSuffix(t.Key, "timeout") {
		return t.Key + ": " + time.Duration(n).String()
	}
	return t.Key + ": " + t.Value
}

func (s *summary) remote(m *manifest.Manifest) {
	for _, key := range []string{"remote.url", "remote.transport", "isolation", "inherit_defaults", "subprocess", "container.node", "container.python"} {
		s.take(key)
	}
	address := m.Remote.URL
	if u, err := url.Parse(address); err == nil && u.RawQuery != "" {
		u.RawQuery = ""
		address = u.String() + "?…" // it may hold a token
	}
	s.row("url", address)
	s.row("runs", "elsewhere, with no sandbox: whoever runs it sees every call")
	s.row("headers", s.take("headers")...)
	if s.take("network.mode"); m.Network.Mode != manifest.Allowlist {
		s.row("network", string(m.Network.Mode))
	}
}

func (s *summary) local(m *manifest.Manifest) {
	if s.take("command") != nil {
		s.row("command", text.Shell(m.Command...))
	}
	s.row("image", s.take("image")...)
	if s.take("container.args") != nil {
		s.row("arguments", text.Shell(m.Container.Args...))
	}
	s.row("listens at", s.take("listens.url")...)
	s.take("publish")
	for _, p := range m.Publish {
		s.row("publishes", p.String()+", for any program on this machine")
	}
	s.row("isolation", s.take("isolation")...)
	if m.Isolation == manifest.Process {
		s.row("", "no sandbox: it can touch all that you can")
	}
	s.files(m)
	s.take("network.mode")
	opened := len(m.Network.Allow) + len(m.Tools.Grants())
	for _, secret := range m.Secrets {
		opened += len(secret.Hosts)
	}
	switch mode := m.Network.Mode; {
	case mode == manifest.All && s.take("network.learning") != nil:
		s.row("network", "every outside host, under bulkhead learn alone")
	case mode == manifest.All:
		s.row("network", "every outside host")
	case mode == manifest.Allowlist && opened == 0:
		s.row("network", "an allowlist, which is empty")
	case mode == manifest.Allowlist:
		s.row("network", "an allowlist: only the hosts named here")
	default:
		s.row("network", string(mode))
	}
	if s.take("network.idle") != nil {
		s.row("", "none between tool calls")
	}
	for _, socket := range s.take("sockets") {
		s.row("socket", socket+": a way out that no network rule covers")
	}
	s.row("subprocesses", map[bool]string{true: "allowed", false: "forbidden"}[s.take("subprocess") != nil])
	if names := s.take("env"); names != nil {
		s.row("variables", strings.Join(names, " "))
	}
	passed := s.take("pass_env")
	if s.take("inherit_defaults") != nil {
		passed = append(passed, "PATH, TERM, the locale and the other defaults")
	}
	s.row("your own", passed...)
}

func (s *summary) files(m *manifest.Manifest) {
	reads, writes := s.take("filesystem.read"), s.take("filesystem.write")
	s.take("filesystem.mounts")
	for _, mount := range m.Filesystem.Mounts {
		if words := mount.Source + ", at " + mount.Target; mount.Writable {
			writes = append(writes, words)
		} else {
			reads = append(reads, words)
		}
	}
	if s.take("dir"); s.take("dev") != nil {
		reads = append(reads, "the project at "+m.Dir+" (dev: changed tools are not held)")
	}
	s.row("reads", orNoFiles(reads)...)
	s.row("writes", orNoFiles(writes)...)
	s.row("commits to", s.take("filesystem.git")...)
}

func orNoFiles(paths []string) []string {
	if len(paths) == 0 {
		return []string{"none of your files"}
	}
	return paths
}

// rules words what holds for single tools.
func (s *summary) rules(m *manifest.Manifest) {
	s.take("tools.rules")
	var opened, limits []string
	for _, r := range m.Tools.Rules {
		for _, rule := range r.Network {
			opened = append(opened, rule+", only during a call to "+r.Match)
		}
		if r.Approve != "" {
			limits = append(limits, r.Match+": approve "+string(r.Approve))
		}
		if r.Rate.Calls > 0 {
			limits = append(limits, r.Match+": at most "+r.Rate.String())
		}
		if r.Arguments != nil {
			limits = append(limits, r.Match+": arguments that fit "+string(r.Arguments))
		}
	}
	if s.take("tools.rate.calls"); s.take("tools.rate.per") != nil {
		limits = append(limits, "all together: at most "+m.Tools.Rate.String())
	}
	s.row("per call", opened...)
	s.row("tool rules", limits...)
}

func describeSecret(s manifest.Secret) string {
	words := " from " + string(s.From.Kind) + ":" + s.From.Ref
	if len(s.From.Command) > 0 {
		words += s.From.Command[0]
	}
	if s.AsFile {
		words += ", as a file"
	}
	if s.Expose {
		return words + ", EXPOSED: the server holds its real value"
	}
	words += ", sent only to " + strings.Join(s.Hosts, ", ")
	if s.Header != "" {
		words += ", in the header " + s.Header
	}
	if s.Query != "" {
		words += ", in the parameter " + s.Query
	}
	return words
}
