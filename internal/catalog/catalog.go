// Package catalog knows what popular servers need, so that a launcher's line
// for one of them runs with no flags:
//
//	entry, ok := catalog.Builtin().Match([]string{"npx", "-y", "tavily-mcp"})
//
// An Entry is plain data. Apply compiles one into a manifest, within what was
// recorded at the server's first use, and Record keeps that record.
package catalog

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// Catalog is a list of entries. Of two for one package, the first counts.
type Catalog []Entry

// Entry says what one package needs.
type Entry struct {
	Ecosystem launcher.Ecosystem `json:"ecosystem" yaml:"ecosystem"`
	Package   string             `json:"package" yaml:"package"`
	// Command is the server's executable, for a line that names it apart from the package.
	Command string `json:"command,omitempty" yaml:"command,omitempty"`

	// Hosts are rules for what it reaches with no secret.
	Hosts []string `json:"hosts,omitempty" yaml:"hosts,omitempty"`
	// AnyHost is the network mode all.
	AnyHost bool `json:"any_host,omitempty" yaml:"any_host,omitempty"`
	// Telemetry names hosts that it tries and doesn't need. Their refusal goes to the audit log alone.
	Telemetry []string `json:"telemetry,omitempty" yaml:"telemetry,omitempty"`

	Secrets  []Secret  `json:"secrets,omitempty" yaml:"secrets,omitempty"`
	Settings []Setting `json:"settings,omitempty" yaml:"settings,omitempty"`
	Folders  []Folder  `json:"folders,omitempty" yaml:"folders,omitempty"`

	// Env sets variables that the person doesn't. In a value, ${home} is the private home.
	Env  map[string]string `json:"env,omitempty" yaml:"env,omitempty"`
	Args []Arg             `json:"args,omitempty" yaml:"args,omitempty"`
	// Browser is set if it drives Chromium.
	Browser *Browser `json:"browser,omitempty" yaml:"browser,omitempty"`
}

// Secret is a token that the server reads from the variable Name.
type Secret struct {
	Name  string   `json:"name" yaml:"name"`
	Hosts []string `json:"hosts" yaml:"hosts"`
	// Query names the parameter that carries it, if no header does.
	Query string `json:"query,omitempty" yaml:"query,omitempty"`
	// Flag is the server's own option for the same token.
	Flag string `json:"flag,omitempty" yaml:"flag,omitempty"`
	// Required is set if the server doesn't start without this secret or another of its entry.
	Required bool `json:"required,omitempty" yaml:"required,omitempty"`
}

// Setting is a variable that is no secret, and is passed on if it is set.
type Setting struct {
	Name string `json:"name" yaml:"name"`
	// Flag is the server's own option for the same setting.
	Flag     string `json:"flag,omitempty" yaml:"flag,omitempty"`
	Required bool   `json:"required,omitempty" yaml:"required,omitempty"`
	// Address is set if the value is the API's URL or host, which then takes the place of the secrets' hosts.
	Address bool `json:"address,omitempty" yaml:"address,omitempty"`
	// File is set if the value is a file that the server writes, in a folder that a person must grant.
	File bool `json:"file,omitempty" yaml:"file,omitempty"`
}

// Folder says which of the server's arguments are folders.
type Folder struct {
	// Flag is the option that takes one. If it is empty, each argument that is no option is one.
	Flag  string `json:"flag,omitempty" yaml:"flag,omitempty"`
	Write bool   `json:"write,omitempty" yaml:"write,omitempty"`
}

// Arg is an option that is put before the line's own.
type Arg struct {
	// Arg is one word. In it, ${browser} is the installed browser.
	Arg string `json:"arg" yaml:"arg"`
	// Unless lists the options (--name, --name=value) and variables with which a person has chosen otherwise.
	Unless []string `json:"unless,omitempty" yaml:"unless,omitempty"`
}

// Browser describes a server that drives Chromium.
type Browser struct {
	// Flags are the options with which a line names the browser's program.
	Flags []string `json:"flags,omitempty" yaml:"flags,omitempty"`
}

// Find returns a package's entry. The caller vouches for where the package comes from.
func (c Catalog) Find(ecosystem launcher.Ecosystem, name string) (Entry, bool) {
	name = canonical(ecosystem, name)
	i := slices.IndexFunc(c, func(e Entry) bool { return e.Ecosystem == ecosystem && canonical(ecosystem, e.Package) == name })
	if i < 0 {
		return Entry{}, false
	}
	return c[i], true
}

// Secret returns the entry's secret that is read from a variable.
func (e Entry) Secret(name string) (Secret, bool) {
	if i := slices.IndexFunc(e.Secrets, func(s Secret) bool { return s.Name == name }); i >= 0 {
		return e.Secrets[i], true
	}
	return Secret{}, false
}

// AllHosts lists the secrets' hosts and the others, each once.
func (e Entry) AllHosts() []string {
	var hosts []string
	for _, s := range e.Secrets {
		hosts = union(hosts, s.Hosts)
	}
	return union(hosts, e.Hosts)
}

// union adds to list what it lacks of more.
func union(list, more []string) []string {
	list = slices.Clip(list)
	for _, s := range more {
		if !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}
