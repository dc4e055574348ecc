// Package manifest is the plain data that says all that one server may do.
// Flags and the config file compile to it, and everything below reads only it.
// Zero values grant nothing.
package manifest

import (
	"time"

	"github.com/bulkhead/bulkhead/internal/text"
)

// Manifest describes one server or command.
type Manifest struct {
	// Name has at most 64 of A-Za-z0-9_.- and is safe as a file's name.
	Name   string `json:"name"`
	Origin Origin `json:"origin"`

	// A server is either a command or a remote one.
	Command []string `json:"command,omitempty"`
	Remote  *Remote  `json:"remote,omitempty"`
	// Listens is where a command serves HTTP, on its sandbox's loopback. Without it, it speaks on stdio.
	Listens *Remote `json:"listens,omitempty"`
	// Builtin names a server of Bulkhead's own, which has neither.
	Builtin string `json:"builtin,omitempty"`

	Isolation Isolation `json:"isolation"`
	// Image is the container's root, if a person named one.
	Image string `json:"image,omitempty"`
	// Dir is the caller's folder. The server starts there if it is granted.
	Dir        string     `json:"dir"`
	Filesystem Filesystem `json:"filesystem"`
	// User, if not zero, is the uid and gid that the command sees as its own.
	User int `json:"user,omitempty"`

	Env             map[string]string `json:"-"` // values may be tokens
	PassEnv         []string          `json:"pass_env,omitempty"`
	InheritDefaults bool              `json:"inherit_defaults"`

	Network     Network           `json:"network"`
	Secrets     map[string]Secret `json:"secrets,omitempty"`
	Tools       Tools             `json:"tools,omitzero"`
	Limits      Limits            `json:"limits"`
	Subprocess  bool              `json:"subprocess"`
	UnixSockets bool              `json:"unix_sockets"`
	// Sockets lists the host's Unix sockets that it may connect to.
	Sockets    []string          `json:"sockets,omitempty"`
	Install    Install           `json:"install"`
	Container  ContainerOptions  `json:"container,omitzero"`
	Kubernetes KubernetesOptions `json:"kubernetes,omitzero"`
	Publish    []Published       `json:"publish,omitempty"`
	// IdleTimeout stops a server that has had no call for so long. Zero keeps it running.
	IdleTimeout time.Duration `json:"idle_timeout,omitempty"`
	// Dev is for a server that is being written: what differs from its pins is reported, and not held.
	Dev bool `json:"dev,omitempty"`
	// NoCatalog keeps the catalog from adding anything. Catalog is what it added, besides grants.
	NoCatalog bool     `json:"no_catalog,omitempty"`
	Catalog   *Catalog `json:"-"`

	// Trust is set for a server with a tier.
	Trust *Trust `json:"trust,omitempty"`
}

// BuiltinCode names the code tools, the one built-in server.
const BuiltinCode = "code"

// Origin says where a manifest came from.
type Origin struct {
	// File is the config file that names the server; empty for a command line.
	File string `json:"file,omitempty"`
	// DefaultFile is set if File applies without --config.
	DefaultFile bool `json:"-"`
	// Named is set if a person chose Name. Else it is derived from the command.
	Named bool `json:"named"`
	// Sources lists the settings that the user didn't write.
	Sources []Provenance `json:"sources,omitempty"`
	// SecretFiles lists the source files of all secrets in File, which no server may see.
	// One with TenantVariable in it stands for that of every tenant.
	SecretFiles []string `json:"-"`
	// TenantPaths is empty unless the server is a tenant's.
	TenantPaths []TenantPath `json:"-"`
	// StatesMode is set if a person wrote the network mode, rather than leaving the default.
	StatesMode bool `json:"-"`
	// Unsaved marks a registry's server that an agent has connected, and that File doesn't hold.
	Unsaved bool `json:"-"`
	// Install marks the sandbox of a package's install, which takes no grants.
	Install bool `json:"-"`
	// Trial marks a start that only asks a release what it offers. Its home ends with it.
	Trial bool `json:"-"`
	// Shared is set if File is the machine policy.
	Shared bool `json:"-"`
	// Flags lists what flags have set. It is kept only under a machine policy.
	Flags []Provenance `json:"-"`
	// Survey marks a start that only lists what a server presents, and so needs no pins.
	Survey bool `json:"-"`
	// Worker marks the native sandbox in which WebAssembly runs, and Probe one in which doctor tries Bulkhead's own code.
	Worker, Probe bool `json:"-"`
}

// Isolation names a backend.
type Isolation string

// The kinds of isolation.
const (
	Auto       Isolation = "auto"
	Native     Isolation = "native"
	Container  Isolation = "container"
	GVisor     Isolation = "gvisor"
	WASM       Isolation = "wasm"
	Kubernetes Isolation = "kubernetes"
	Process    Isolation = "process"
)

// Filesystem lists the granted paths, absolute and clean.
type Filesystem struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// Git lists the repositories that it may commit to. One counts only if it is in Write too.
	Git []string `json:"git,omitempty"`
	// Mounts need an image.
	Mounts []Mount `json:"mounts,omitempty"`
	// Scratch, if set, takes the place of the usual folders in memory and of the home, which is then /tmp.
	Scratch []Scratch `json:"scratch,omitempty"`
}

// Scratch is an empty folder in memory, from which nothing can be executed.
type Scratch struct {
	Path string `json:"path"`
	Size int64  `json:"size"` // bytes
}

// HowToGrant words the change that adds a grant flag to this manifest.
func (m *Manifest) HowToGrant(flag, value string) string {
	if m.Origin.Install {
		return howToGrantInstall(flag, value)
	}
	if m.Origin.Shared {
		return "ask this machine's administrator to add " + text.Shell(flag, value) + " to " + m.Name + " in " + m.Origin.File
	}
	if m.Origin.File == "" {
		return "add " + text.Shell(flag, value) + " to the command line"
	}
	words := []string{"bulkhead", "grant", m.Name, flag, value}
	if m.Origin.Unsaved {
		words[1], words[2] = "add", m.Trust.Registry
	}
	if !m.Origin.DefaultFile {
		words = append(words, "--config", m.Origin.File)
	}
	return text.Shell(words...)
}
