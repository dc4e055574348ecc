package config

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/policy"
)

// FromPolicyCatalog is the source of what one of the machine policy's entries grants.
const FromPolicyCatalog = catalog.From + " of " + policy.From

// machine is the policy, with the parts that only this package uses.
type machine struct {
	policy.Policy
	catalog catalog.Catalog
	// shared holds its servers, and withFiles those whose secrets are in files.
	shared    Config
	withFiles []server
}

// loadMachine returns an empty policy beside an error.
var loadMachine = sync.OnceValues(func() (*machine, error) {
	if !policy.Exists() {
		return &machine{}, nil
	}
	var data []byte
	err := policy.Vouch(policy.File)
	if err == nil {
		if data, err = readFile(policy.File); err != nil {
			err = errors.Unwrap(errors.Unwrap(err))
		}
	}
	if err != nil {
		return &machine{}, badPolicy(err.Error()).
			Fix("ask this machine's administrator to make %s and its folders root's, readable by all and writable by root alone", policy.File)
	}
	mc, ps := parsePolicy(data)
	if err := ps.err(policy.File); err != nil {
		return &machine{}, badPolicy(fault.From(err).Reason).Fix("ask this machine's administrator to correct it")
	}
	return mc, nil
})

func badPolicy(why string) *fault.Error {
	return fault.New(fault.ExitUsage, "bad_policy", "the machine policy can't be used, so nothing starts: %s", why)
}

// Machine returns this machine's policy, which is read once. It is empty if there is none.
func Machine() (*policy.Policy, error) {
	mc, err := loadMachine()
	if err != nil {
		return nil, err
	}
	return &mc.Policy, nil
}

// MachineFor is Machine for one manifest. Doctor's trial of Bulkhead's own code is under no policy.
func MachineFor(m *manifest.Manifest) (*policy.Policy, error) {
	if m.Origin.Probe {
		return &policy.Policy{}, nil
	}
	return Machine()
}

// Catalog is the machine policy's entries, and then the built-in ones.
func Catalog() catalog.Catalog {
	if mc, _ := loadMachine(); len(mc.catalog) > 0 { // a faulty policy stops the start later
		return slices.Concat(mc.catalog, catalog.Builtin())
	}
	return catalog.Builtin()
}

// underPolicy is the last step of every compile. Grants are the flags that went into m.
func (c Caller) underPolicy(m *manifest.Manifest, grants []Grant) (*manifest.Manifest, error) {
	mc, err := loadMachine()
	if err != nil {
		return nil, err
	} else if !mc.Present {
		return m, nil
	}
	if m.Catalog != nil {
		_, theirs := mc.catalog.Find(launcher.Ecosystem(m.Catalog.Ecosystem), m.Catalog.Package)
		for i, s := range m.Origin.Sources {
			if theirs && s.From == catalog.From {
				m.Origin.Sources[i].From = FromPolicyCatalog
			}
		}
	}
	cs, _ := changes(grants)
	for _, change := range cs {
		p := manifest.Provenance{Key: strings.Join(change.path, "."), Value: change.value, From: "--" + change.flag}
		if path, err := c.path(change.value, c.Dir); err == nil && (strings.HasPrefix(p.Key, "filesystem.") || p.Key == "sockets") {
			p.Value = path
		}
		if !strings.HasPrefix(p.Key, "env.") {
			m.Origin.Flags = append(m.Origin.Flags, p)
		}
	}
	if err := mc.Apply(m); err != nil {
		f := fault.From(err).Within(m.Name)
		if policy.Exceeded(err) {
			f.Cause = Excess{m.Name}
		}
		return nil, f
	}
	return m, nil
}

// Excess is the cause of a compile that a ceiling has refused.
type Excess struct{ Server string }

func (e Excess) Error() string { return e.Server + " exceeds the machine policy" }

// shared returns the machine policy's servers, as they are for this caller.
func (c Caller) shared() *Config {
	mc, _ := loadMachine()
	shared := mc.shared
	shared.caller = c
	return &shared
}

// sharedSecretFiles lists the files that those servers' secrets are read from.
func (c Caller) sharedSecretFiles() (files []string) {
	mc, _ := loadMachine()
	for _, s := range mc.withFiles {
		files = append(files, c.shared().draft(s).Origin.SecretFiles...)
	}
	return files
}

// sharedNamed finds the policy's server of that name, in any case, unless it is disabled.
func (c *Config) sharedNamed(name string) (server, bool) {
	if c.isPolicy {
		return server{}, false
	}
	servers := c.caller.shared().servers
	i := slices.IndexFunc(servers, func(s server) bool { return !s.disabled && strings.EqualFold(s.name, name) })
	if i < 0 {
		return server{}, false
	}
	return servers[i], true
}

// Shared reports whether a name is that of one of the machine policy's servers.
func (c *Config) Shared(name string) bool {
	_, ok := c.sharedNamed(name)
	return ok
}

// withShared adds the policy's servers to a list of names.
func (c *Config) withShared(names []string, profile string) []string {
	for _, s := range c.caller.shared().servers {
		listed := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, s.name) })
		if !s.disabled && !listed && (profile == "" || slices.Contains(c.profiles[profile], s.name)) {
			names = append(names, s.name)
		}
	}
	return names
}

// sharedServer compiles a server of the policy. Neither it nor the user's entry
// of that name starts, as one would be taken for the other.
func (c *Config) sharedServer(s server, grants []Grant) (*manifest.Manifest, error) {
	for _, own := range c.servers {
		if strings.EqualFold(own.name, s.name) && !own.disabled {
			return nil, fault.New(fault.ExitUsage, "name_taken", "%s:%d: the machine policy has a server called %s too (%s:%d)", c.File, own.entry.key.line, s.name, policy.File, s.entry.key.line).
				Fix("rename or remove your entry")
		}
	}
	d := c.caller.shared().hidingSecrets(s)
	d.Origin.Shared, d.Origin.DefaultFile = true, true // it is found without --config
	d.Origin.SecretFiles = slices.Concat(d.Origin.SecretFiles, c.secretFiles)
	if filepath.IsAbs(c.File) && !c.missing {
		d.Origin.SecretFiles = append(d.Origin.SecretFiles, c.File)
	}
	return d.compileUnderPolicy(grants)
}

func errShared(s server) error {
	return fault.New(fault.ExitUsage, "server_shared", "%s belongs to the machine policy (%s:%d)", s.name, policy.File, s.entry.key.line).
		Fix("ask this machine's administrator to change it")
}
