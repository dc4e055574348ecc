package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/runner"
)

// Manifest says all that a sandbox's commands may do. The zero value grants nothing.
type Manifest struct {
	// Name stands for the sandbox on the audit log. The default is "sandbox".
	Name      string
	Isolation Isolation
	// Image names a container image to run on, in place of this machine's programs.
	Image string
	// Read and Write grant files and folders of the host, which appear at the same paths.
	Read, Write []string
	// Env adds to PATH, HOME, the locale and the few other variables that are inherited.
	Env     map[string]string
	Network Network
	// Secrets maps variables to credentials. A command finds a placeholder in each.
	Secrets map[string]Secret
	Limits  Limits
	// OnNotice is told what a person should know, such as a blocked host. Calls may
	// overlap, and must not use the sandbox. The text can hold a command's bytes.
	OnNotice func(message string)
}

// Isolation is a kind of sandbox, named as in Bulkhead's config.
type Isolation string

// The kinds of isolation. The zero value means Auto.
const (
	Auto      Isolation = "auto" // Native on Linux, unless there is an image; else Container
	Native    Isolation = "native"
	Container Isolation = "container"
	GVisor    Isolation = "gvisor"
)

// Network holds rules such as "api.example.com:443", "*.example.com" and
// "GET https://example.com/docs/**". The zero value allows nothing but the hosts of Secrets.
type Network struct {
	// All allows every outside address, over TCP.
	All bool
	// Deny wins over all else.
	Allow, Deny []string
	// Private lists the names that may resolve to an inward address.
	Private []string
}

// Secret is a credential that is put into HTTPS requests on their way out, and never enters the sandbox.
type Secret struct {
	Value string
	// Hosts are where it may go. They are allowed on port 443, or the port given.
	Hosts []string
	// Header, if set, carries it whether or not the command sent the placeholder.
	Header string
}

// Limits bound each command. One that is set is held by the kernel, or New refuses it.
type Limits struct {
	// Memory is in bytes, and counts the files too. The default is 2 GiB.
	Memory int64
	// CPU is in cores. The default is no cap.
	CPU float64
	// Processes counts threads too. The default is 1024.
	Processes int
	// Storage is the quota of WorkDir, in bytes. The default is 64 MiB, and the most 1 GiB.
	Storage int64
	// BestEffort accepts a watchdog where the kernel can't hold a limit.
	BestEffort bool
}

const (
	defaultQuota = 64 << 20
	largestQuota = 1 << 30
)

func (m Manifest) clone() Manifest {
	m.Read, m.Write, m.Env, m.Secrets = slices.Clone(m.Read), slices.Clone(m.Write), maps.Clone(m.Env), maps.Clone(m.Secrets)
	return m
}

func (i Isolation) check() error {
	const remedy = "use auto, native, container or gvisor"
	switch i {
	case "", Auto, Native, Container, GVisor:
		return nil
	case Isolation(manifest.Process):
		return fault.NoSandbox("not_enforced", "isolation: process confines nothing, so it can't hold a sandbox's user, folders or quota").Fix(remedy)
	case Isolation(manifest.WASM):
		return fault.NoSandbox("not_enforced", "isolation: wasm runs one module, and has no programs for a sandbox's commands").Fix(remedy)
	}
	return fault.New(fault.ExitUsage, codeUnknownIsolation, "a sandbox can't have the isolation %q", i).Fix(remedy)
}

// compile goes by way of the grant flags, so that the same checks apply.
func (m Manifest) compile() (*manifest.Manifest, error) {
	if err := m.Isolation.check(); err != nil {
		return nil, err
	}
	if m.Limits.Storage < 0 || m.Limits.Storage > largestQuota {
		return nil, fault.Usage("Limits.Storage is %d", m.Limits.Storage).Fix("give at most 1 GiB, in bytes")
	}
	caller, err := config.FindCaller()
	if err != nil {
		return nil, err
	}
	compiled, err := config.FromFlags(caller, cmp.Or(m.Name, "sandbox"), nil, m.grants())
	if err != nil {
		return nil, err
	}
	for name, s := range m.Secrets {
		if s.Value == "" {
			return nil, fault.Usage("the secret %s has no value", name).Fix("give it one, or leave it out")
		}
		if s.Header != "" {
			if err := config.CheckHeaderName(s.Header); err != nil {
				return nil, fault.Usage("the Header of the secret %s: %v", name, err)
			}
		}
		brokered := compiled.Secrets[name]
		brokered.From, brokered.Header = manifest.Source{Kind: manifest.Given, Value: s.Value}, s.Header
		compiled.Secrets[name] = brokered
	}
	return runner.Profile(*compiled, cmp.Or(m.Limits.Storage, defaultQuota)), rule.Check(compiled)
}

func (m Manifest) grants() (grants []config.Grant) {
	add := func(flag string, values ...string) {
		for _, value := range values {
			grants = append(grants, config.Grant{Flag: flag, Value: value})
		}
	}
	addIf := func(set bool, flag, value string) {
		if set {
			add(flag, value)
		}
	}
	addIf(m.Isolation != "", "isolation", string(m.Isolation))
	addIf(m.Image != "", "image", m.Image)
	add("read", m.Read...)
	add("write", m.Write...)
	for name, value := range m.Env {
		add("env", name+"="+value)
	}
	addIf(m.Network.All, "network", "all")
	add("allow", m.Network.Allow...)
	add("deny", m.Network.Deny...)
	add("private", m.Network.Private...)
	for name, s := range m.Secrets {
		addIf(len(s.Hosts) == 0, "secret", name)
		for _, host := range s.Hosts {
			add("secret", name+"@"+host)
		}
	}
	addIf(m.Limits.Memory != 0, "memory", strconv.FormatInt(m.Limits.Memory, 10)+"B")
	addIf(m.Limits.CPU != 0, "cpu", strconv.FormatFloat(m.Limits.CPU, 'f', -1, 64))
	addIf(m.Limits.Processes != 0, "pids", strconv.Itoa(m.Limits.Processes))
	addIf(m.Limits.BestEffort, "best-effort", "true")
	return grants
}
