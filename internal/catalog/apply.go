package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// From names the catalog in a manifest's sources.
const From = "the catalog"

// Written is what Apply must know of how a manifest was written.
type Written struct {
	// State is the folder that holds the records.
	State string
	// Path makes a folder argument absolute, as a grant's path would be.
	Path func(string) (string, error)
	// ClientEnv lists the variables that a client's file sets. Such a file has
	// no other place for a token, so one there is brokered and not handed over.
	ClientEnv []string
	// FilledIn lists the variables whose values were copied into the entry.
	FilledIn []string
	// Tiered is set if a trust tier supplies the grants, and the catalog only what makes the server run.
	Tiered bool
}

// plan is an entry being compiled into a manifest.
type plan struct {
	Written
	entry Entry
	m     *manifest.Manifest
	out   *manifest.Catalog
	args  arguments
	// These are set if the person's own grants replace the catalog's of that kind.
	ownFiles, ownNetwork, ownSecrets bool
}

// Apply adds to a finished manifest what its package's entry grants. It writes
// nothing, and leaves its faults in the manifest, to stop a start alone.
func (c Catalog) Apply(m *manifest.Manifest, w Written) {
	line, _ := launcher.Parse(m.Command)
	// Under development, a launcher may run the project's own code of that name.
	if line == nil || m.Dev || m.Isolation == manifest.Process || m.Container.Verbatim || m.Remote != nil {
		return
	}
	name := canonical(line.Ecosystem, line.Packages[0].Name)
	entry, known := c.Find(line.Ecosystem, name)
	out := &manifest.Catalog{Ecosystem: string(line.Ecosystem), Package: name}
	if why := unusual(entry, m.Command[0], line, m.Env); why != "" {
		if known {
			out.Notes, m.Catalog = []string{"the catalog's entry for " + name + " does not apply, since " + why}, out
		}
		return
	}
	out.Record = recordFile(w.State, m.Name, out.Ecosystem, name)
	if !known {
		m.Catalog = out
		return
	}
	written := *m
	out.Written, m.Catalog = &written, out
	m.Env, m.Secrets, m.PassEnv, m.Origin.Sources = maps.Clone(m.Env), maps.Clone(m.Secrets), slices.Clone(m.PassEnv), slices.Clone(m.Origin.Sources)

	p := &plan{Written: w, entry: entry, m: m, out: out, args: slices.Clone(line.Args)}
	out.Shown = slices.Clone(m.Command)
	p.ownFiles = w.Tiered || len(m.Filesystem.Read)+len(m.Filesystem.Write)+len(m.Filesystem.Git) > 0
	p.ownNetwork = w.Tiered || m.Origin.StatesMode || len(m.Network.Allow) > 0 || len(m.Tools.Grants()) > 0
	p.ownSecrets = w.Tiered || len(m.Secrets) > 0 || slices.ContainsFunc(entry.Secrets, func(s Secret) bool { return p.handsOver(s.Name) })
	if out.Refusal = p.keepToRecord(); out.Refusal != nil {
		return
	}
	p.addFolders()
	p.followAddress()
	p.addSecrets()
	p.noteRealTokens()
	p.addNetwork()
	p.addSettings()
	p.addBrowser()
	p.addDefaults()
	out.Args, out.Replaces = p.args, len(line.Args)
}

// keepToRecord cuts the entry down to what was granted before.
func (p *plan) keepToRecord() error {
	if p.out.Offered = p.entry.offers(); p.out.Offered == nil {
		return nil
	}
	r, err := readRecord(p.out.Record)
	if r == nil {
		return err
	}
	met := r.meet(p.out.Offered)
	p.entry = p.entry.within(func(o string) bool { return slices.Contains(met.Granted, o) })
	var held []string
	for _, o := range slices.DeleteFunc(met.Held, p.replaced) {
		held = append(held, inWords(o))
	}
	if held != nil && !p.Tiered {
		p.note("the catalog would now also let it %s; that is held, and the rest stands\n  to review it: %s",
			strings.Join(held, ", "), text.Shell("bulkhead", "approve", p.m.Name))
	}
	return nil
}

// replaced reports whether an offer is of a kind that the person has granted themselves.
func (p *plan) replaced(o string) bool {
	switch verb, _, _ := strings.Cut(o, " "); verb {
	case offerAnyHost, offerReach:
		return p.ownNetwork
	case offerSend, offerQuery:
		return p.ownSecrets
	case offerRead, offerWrite:
		return p.ownFiles
	}
	return false
}

// names reports whether the person sets or passes a variable.
func (p *plan) names(variable string) bool {
	_, set := p.out.Written.Env[variable]
	return set || slices.Contains(p.out.Written.PassEnv, variable)
}

// handsOver reports whether the person has chosen to give the server a variable's real value.
func (p *plan) handsOver(variable string) bool {
	if slices.Contains(p.ClientEnv, variable) {
		return slices.Contains(p.m.PassEnv, variable)
	}
	return p.names(variable) || slices.Contains(p.FilledIn, variable) && !p.inFlag(variable)
}

func (p *plan) inFlag(variable string) bool {
	s, _ := p.entry.Secret(variable)
	return p.args.value(s.Flag) != ""
}

// variable is the value that the server would see, if it were passed on.
func (p *plan) variable(name string) string {
	if value, set := p.m.Env[name]; set {
		return value
	}
	return os.Getenv(name)
}

func (p *plan) grant(words, key string, values ...string) {
	if words != "" {
		p.out.Granted = append(p.out.Granted, words)
	}
	for _, value := range values {
		p.m.Origin.Sources = append(p.m.Origin.Sources, manifest.Provenance{Key: key, Value: value, From: From})
	}
}

func (p *plan) note(format string, args ...any) {
	p.out.Notes = append(p.out.Notes, fmt.Sprintf(format, args...))
}

func (p *plan) refuse(err *fault.Error) { p.out.Refusal = cmp.Or(p.out.Refusal, error(err)) }
