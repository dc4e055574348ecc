package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	labelWidth = 13
	lineWidth  = 100
	mostPaths  = 12 // of those that Bulkhead found by itself; --json has all
)

type page struct {
	strings.Builder
	rows []Row
}

// Row is one subject of a report.
type Row struct {
	Label  string   `json:"label"`
	Values []string `json:"values"`
}

// row prints one value a line, and nothing if there is none.
func (p *page) row(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			fmt.Fprintf(p, "  %-*s%s\n", labelWidth, label, text.Line(value))
			if last := len(p.rows) - 1; label == "" || last >= 0 && p.rows[last].Label == label {
				p.rows[last].Values = append(p.rows[last].Values, value)
			} else {
				p.rows = append(p.rows, Row{label, []string{value}})
			}
			label = ""
		}
	}
}

// String is the report in words. The refusal is not part of it.
func (r Report) String() string { return r.page().String() }

func (r Report) page() *page {
	p := &page{}
	fmt.Fprintln(p, text.Line(r.Name))
	p.row("config", r.Config)
	r.trust(p)
	p.row("command", text.Shell(r.Command...))
	p.row("built in", r.Builtin)
	p.row("package", r.Package)
	r.install(p)
	p.row("image", r.Image)
	p.row("runs", text.Shell(r.Program...))
	p.row("url", r.URL)
	p.row("note", r.Note)
	r.ports(p)
	p.row("headers", wrap(r.Headers)...)
	p.row("isolation", string(r.Isolation))
	if f := r.Files; f != nil {
		paths := map[bool][]string{false: slices.Clone(f.Read), true: slices.Clone(f.Write)}
		for _, m := range f.Mounts {
			paths[m.Writable] = append(paths[m.Writable], m.Source+", at "+m.Target)
		}
		for _, c := range f.Claims {
			paths[c.Writable] = append(paths[c.Writable], "the claim "+c.Name+", at "+c.Path)
		}
		p.row("reads", orNothing(paths[false])...)
		p.row("writes", orNothing(paths[true])...)
		f.grants(p)
		p.row("read-only", shorten(f.ReadOnly)...)
		p.row("hidden", shorten(f.Hidden)...)
		p.row("own program", shorten(f.Program)...)
		for _, s := range f.Scratch {
			p.row("in memory", fmt.Sprintf("%s, %d MiB", s.Path, s.Size>>20)+map[bool]string{true: ", noexec"}[r.Isolation != manifest.Kubernetes])
		}
		if r.User != 0 {
			p.row("uid", fmt.Sprint(r.User))
		}
		p.row("home", f.Home)
		p.row("starts in", f.Dir)
	}
	if r.Env != nil {
		p.row("variables", orNothing(wrap(r.Env.Passed))...)
		p.row("withheld", wrap(r.Env.Withheld)...)
	}
	r.network(p)
	r.tools(p)
	r.limits(p)
	p.row("catalog", strings.Split(strings.Join(r.Catalog, "\n"), "\n")...)
	r.policy(p)
	p.row("warning", r.Warnings...)
	return p
}

func (r Report) install(p *page) {
	var rows []string
	if r.Install.Scripts {
		rows = append(rows, "runs the packages' install scripts")
	}
	for _, rule := range r.Install.Allow {
		rows = append(rows, "may also reach "+rule)
	}
	for _, name := range r.Install.Private {
		rows = append(rows, name+" may resolve to an inward address")
	}
	p.row("install", rows...)
}

func (r Report) network(p *page) {
	if r.URL == "" {
		p.row("network", map[manifest.Mode]string{
			manifest.None:      "none",
			manifest.Allowlist: "allowlist: only what is allowed below, and its secrets' hosts",
			manifest.All:       "all: every outside address, over TCP",
			manifest.Direct:    "direct: a real network stack, TCP and UDP",
		}[r.Network.Mode])
	}
	p.row("allow", r.Network.Allow...)
	r.calls(p)
	p.row("deny", r.Network.Deny...)
	p.row("private", r.Network.Private...)
	p.row("also trusts", r.Network.CA)
	for _, s := range r.Secrets {
		use := "brokered toward " + strings.Join(s.Hosts, ", ")
		if s.Exposed {
			use = map[bool]string{false: "exposed", true: "exposed, as a file in memory"}[s.AsFile]
		} else if len(s.Hosts) == 0 {
			use = "sent to the server's URL"
		}
		p.row("secret", fmt.Sprintf("%s from %s, %s", s.Name, s.From, use))
	}
}

func (r Report) limits(p *page) {
	if by := r.Limits.EnforcedBy; by != nil {
		p.row("memory", fmt.Sprintf("%d MiB (%s)", r.Limits.Memory>>20, by.Memory))
		if r.Limits.CPU == 0 {
			p.row("cpu", "no cap")
		} else {
			p.row("cpu", fmt.Sprintf("%g cores (%s)", r.Limits.CPU, by.CPU))
		}
		p.row("processes", fmt.Sprintf("%d, threads included (%s)", r.Limits.Pids, by.Pids))
		p.row("note", by.Notes...)
	}
	p.row("time-out", r.Limits.Timeout+" for a call without progress")
	if idle := r.Limits.IdleTimeout; idle != "" {
		p.row("stops", "after "+idle+" without a call")
	}
	if r.Files != nil {
		p.row("subprocesses", map[bool]string{true: "allowed, inside the sandbox", false: "forbidden"}[r.Subprocess])
	}
	if r.Files != nil && r.Isolation != manifest.WASM {
		p.row("unix sockets", map[bool]string{true: "its own, and those below its grants", false: "only its own"}[r.UnixSockets]+
			map[bool]string{true: ", and each socket below"}[len(r.Sockets) > 0])
		p.row("socket", r.Sockets...)
	}
}

func orNothing(list []string) []string {
	if len(list) == 0 {
		return []string{"nothing"}
	}
	return list
}

func shorten(list []string) []string {
	if len(list) <= mostPaths {
		return list
	}
	return append(list[:mostPaths:mostPaths], fmt.Sprintf("and %d more", len(list)-mostPaths))
}

func wrap(words []string) (lines []string) {
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && labelWidth+len(lines[last])+len(word) < lineWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
