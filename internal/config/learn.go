package config

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// ForLearning compiles base again, with every outside host open. It takes what
// base was compiled from: a config, or else a name and a command; and grants.
// It widens by flags, so whatever holds a flag back holds this back too.
func ForLearning(caller Caller, cfg *Config, name string, command []string, grants []Grant, base *manifest.Manifest) (*manifest.Manifest, error) {
	if err := learnable(base); err != nil || base.Network.Mode == manifest.All {
		return base, err
	}
	grants = WithMode(grants, manifest.All)
	// A stated mode takes the place of the catalog's rules. What they narrow, open inward or keep closed must stand.
	_, kept := CatalogRules(base)
	for _, allowed := range kept {
		grants = append(grants, Grant{"allow", allowed})
	}
	policy, err := rule.Compile(base)
	if err != nil {
		return nil, err
	}
	for _, telemetry := range base.Network.Quiet {
		if host, err := rule.ParseHost(telemetry); err == nil && policy.Name(host).Code != rule.CodeOutsideCall && !policy.Name(host).Allowed {
			grants = append(grants, Grant{"deny", telemetry})
		}
	}
	if cfg == nil {
		caller.learning = true
		return FromFlags(caller, name, command, grants)
	}
	c := *cfg
	c.caller.learning = true
	return c.Server(base.Name, grants...)
}

// CatalogRules sorts the allow rules that m has from a catalog: those for outside hosts, which learning
// opens anyway, and the rest, such as a machine policy's URL rules.
func CatalogRules(m *manifest.Manifest) (outside, rest []string) {
	open, err := rule.Compile(&manifest.Manifest{Network: manifest.Network{Mode: manifest.All, Learning: true, Private: m.Network.Private}})
	for _, allowed := range m.Network.Allow {
		if from := m.SourceOf("network.allow", allowed); from != catalog.From && from != FromPolicyCatalog {
			continue
		}
		if t, bad := rule.ParseTarget(strings.TrimLeft(allowed, "*."), 443); err == nil && bad == nil && open.Connect(t).Allowed {
			outside = append(outside, allowed)
		} else {
			rest = append(rest, allowed)
		}
	}
	return outside, rest
}

// WithMode returns grants with this network mode in place of any other.
func WithMode(grants []Grant, mode manifest.Mode) []Grant {
	return append(slices.DeleteFunc(slices.Clone(grants), func(g Grant) bool { return g.Flag == "network" }), Grant{"network", string(mode)})
}

func learnable(m *manifest.Manifest) error {
	cannot := func(why string) *fault.Error {
		return fault.New(fault.ExitUsage, "not_learnable", "can't learn from %s: %s", m.Name, why)
	}
	switch {
	case m.Remote != nil:
		return cannot("it runs elsewhere, and reaches only its url from here").Fix("use bulkhead run")
	case m.Origin.Shared:
		return cannot("it belongs to the machine policy, so no draft could be accepted").Fix("ask this machine's administrator to change it")
	case m.Builtin != "":
		return cannot("it runs a model's code, so the model would choose the hosts").Fix("name them with --allow")
	case m.Isolation == manifest.Process:
		return cannot("with isolation: process, its connections don't pass through Bulkhead").Fix("add --isolation auto")
	case m.Network.Mode == manifest.Direct:
		return cannot("in the network mode direct, its connections don't pass through Bulkhead").Fix("add --network allowlist")
	case m.Network.Mode == manifest.None && m.Origin.StatesMode:
		return cannot("its network mode is set to none, and learning opens every outside host").Fix("if you mean that, give it --network allowlist")
	}
	return nil
}

// LooseFromLine makes the entry that runs what a command line runs from the caller's folder.
func LooseFromLine(caller Caller, name string, command []string, grants []Grant) (*Loose, error) {
	line, err := FromFlags(caller, name, command, grants)
	if err != nil {
		return nil, err
	}
	for secret, s := range line.Secrets {
		if s.From.Kind == manifest.Given {
			return nil, fault.Usage("the line holds the value of %s, which would be written to the config", secret).Fix("set that variable where Bulkhead starts, and take the value off the line")
		}
	}
	entry := map[string]any{}
	if words := slices.Clone(command); len(words) > 0 {
		// The config would take these from its own folder.
		anchored := &draft{caller: caller, base: caller.Dir, program: words[0], args: words[1:]}
		anchored.Image = line.Image
		for i, word := range words {
			first, _, nested := strings.Cut(filepath.ToSlash(word), "/")
			if first == "." || first == ".." || i == 0 && nested && !filepath.IsAbs(word) {
				words[i] = anchored.fromConfig(word)
			}
		}
		anchored.program = words[0]
		words = anchored.command()
		if entry["command"] = words[0]; len(words) > 1 {
			entry["args"] = words[1:]
		}
	} else {
		entry["image"] = line.Image
	}
	data, err := json.Marshal(entry)
	if err != nil {
		return nil, err
	}
	return NewLoose(caller, line.Name, data, grants)
}

// Called returns a server's name as its manifest has it.
func (c *Config) Called(name string) (string, error) {
	s, err := c.find(name)
	return s.name, err
}
