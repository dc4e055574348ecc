// Package config compiles grant flags and config files to manifests.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Config is a config file with no faults. It never changes.
type Config struct {
	File string // absolute

	caller      Caller
	data        []byte
	missing     bool
	isPolicy    bool // it holds the machine policy's servers
	doc         *document
	foreign     bool     // the file is a client's
	serversAt   []string // the keys that lead to the servers
	servers     []server
	profiles    map[string][]string
	tenancy     *Tenancy
	secretFiles []string
	images      manifest.ContainerOptions  // the defaults alone
	cluster     manifest.KubernetesOptions // likewise
	registry    Registry
	trust       trustSettings
	stamp       string // of what tiers rest on, when the file was read
}

type server struct {
	name     string
	entry    pair
	disabled bool
	claim    claim
}

// Load reads file or, if that is empty, the user's own config, which need not
// exist. Its error lists every fault.
func Load(caller Caller, file string) (*Config, error) {
	if _, err := Machine(); err != nil {
		return nil, err
	}
	if file == "" {
		cfg, err := Load(caller, caller.Dirs.ConfigFile())
		if errors.Is(err, fs.ErrNotExist) {
			return &Config{File: caller.Dirs.ConfigFile(), caller: caller, missing: true}, nil
		}
		return cfg, err
	}
	file, err := caller.path(file, caller.Dir)
	if err != nil {
		return nil, fault.Usage("--config: %w", err).Fix("give the path of a config file")
	}
	data, err := readFile(file)
	if err != nil {
		return nil, err
	}
	return compile(caller, file, data)
}

func readFile(file string) ([]byte, error) {
	unreadable := func(err error) error {
		return fault.New(fault.ExitUsage, "bad_config", "the config can't be read: %w", err).Fix("check its path and permissions")
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, unreadable(err)
	}
	defer f.Close()
	data, err := bounded.Read(f, maxSize)
	if errors.Is(err, bounded.ErrTooLarge) {
		err = fmt.Errorf("%s: %w", file, err)
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return data, nil
}

// Names lists the servers of a profile, or all for an empty one, in the file's
// order and without those that are disabled. The machine policy's come last.
func (c *Config) Names(profile string) ([]string, error) {
	members, ok := c.profiles[profile]
	if !ok && profile != "" {
		return nil, fault.New(fault.ExitUsage, "unknown_profile", "%s has no profile %s", c.File, quote(profile)).
			Fix("%s", choose(profile, slices.Sorted(maps.Keys(c.profiles)), "add it under profiles"))
	}
	var names []string
	for _, s := range c.servers {
		if !s.disabled && (profile == "" || slices.Contains(members, s.name)) {
			names = append(names, s.name)
		}
	}
	return c.withShared(names, profile), nil
}

// Profiles lists the profiles' names, in order.
func (c *Config) Profiles() []string { return slices.Sorted(maps.Keys(c.profiles)) }

// Server compiles one server, with grants added. It can fail for one server
// and not the rest, as when ${project} has no meaning where Bulkhead started.
func (c *Config) Server(name string, grants ...Grant) (*manifest.Manifest, error) {
	if s, ok := c.sharedNamed(name); ok {
		return c.sharedServer(s, grants)
	}
	s, err := c.find(name)
	if err != nil {
		return nil, err
	}
	if s.disabled {
		return nil, fault.New(fault.ExitUsage, "server_disabled", "%s:%d: %s is disabled", c.File, s.entry.key.line, s.name).Fix("enable it there")
	}
	if s.claim.tiered() {
		return c.tieredServer(s, grants)
	}
	return c.hidingSecrets(s).compileUnderPolicy(grants)
}

// hidingSecrets drafts a server that is to be started.
func (c *Config) hidingSecrets(s server) *draft {
	d := c.draft(s)
	if d.Origin.SecretFiles = c.SecretFiles(); !d.Origin.DefaultFile {
		d.Origin.SecretFiles = append(d.Origin.SecretFiles, c.caller.secretFiles()...)
	}
	return d
}

// SecretFiles lists the files that any server's secrets are read from.
func (c *Config) SecretFiles() []string {
	return slices.Concat(c.secretFiles, c.caller.sharedSecretFiles())
}

// secretFiles lists those of the user's own config, which are hidden from the
// servers that it doesn't name too. A fault in that config doesn't stop them.
func (c Caller) secretFiles() []string {
	file := c.Dirs.ConfigFile()
	if data, err := readFile(file); err == nil {
		if own, _ := compilePartly(c, file, data); own != nil {
			return own.SecretFiles()
		}
	}
	return c.sharedSecretFiles()
}

func (c *Config) draft(s server) *draft {
	d := newDraft(c.caller, s.name)
	d.Origin = manifest.Origin{File: c.File, DefaultFile: c.File == c.caller.Dirs.ConfigFile(), Named: true}
	d.base, d.foreign = filepath.Dir(c.File), c.foreign
	d.Container, d.Kubernetes = c.images, c.cluster
	d.read(s.entry)
	return d
}

func (c *Config) find(name string) (server, error) {
	for _, s := range c.servers {
		if s.name == name || s.entry.key.text == name {
			return s, nil
		}
	}
	if s, ok := c.sharedNamed(name); ok {
		return server{}, errShared(s)
	}
	var names []string
	for _, s := range c.servers {
		names = append(names, s.name)
	}
	names = c.withShared(names, "")
	reason := fmt.Sprintf("%s has no server %s", c.File, quote(name))
	if c.missing {
		reason = fmt.Sprintf("there is no server %s, as %s does not exist", quote(name), c.File)
	}
	return server{}, fault.New(fault.ExitUsage, "unknown_server", "%s", reason).
		Fix("%s; if it is a command, put -- before it", choose(name, names, "add it there, or name another file with --config"))
}

// choose suggests what was meant by a name that is not among choices.
func choose(name string, choices []string, none string) string {
	if best, edits := nearest(name, choices); best == "" {
		return none
	} else if edits <= 2 {
		return "the nearest is " + best
	}
	return "it has " + text.Cut(strings.Join(choices, ", "), 400)
}
