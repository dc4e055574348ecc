// Package explain says what a manifest comes to on this machine. It starts
// nothing, installs nothing and reads no secret.
package explain

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/kubernetes"
	"github.com/bulkhead/bulkhead/internal/backend/process"
	"github.com/bulkhead/bulkhead/internal/broker/credential"
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/code"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dev"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/environ"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/filter"
	"github.com/bulkhead/bulkhead/internal/install"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/runner"
	"github.com/bulkhead/bulkhead/internal/view"
)

// Report is the effective manifest. It holds names of variables, never values.
type Report struct {
	Name      string               `json:"name"`
	Config    string               `json:"config,omitempty"`
	Trust     *manifest.Trust      `json:"trust,omitempty"`
	Command   []string             `json:"command,omitempty"`
	Builtin   string               `json:"builtin,omitempty"`
	User      int                  `json:"user,omitempty"`
	Program   []string             `json:"program,omitempty"`
	Package   string               `json:"package,omitempty"`
	Install   manifest.Install     `json:"install,omitzero"`
	Image     string               `json:"image,omitempty"`
	URL       string               `json:"url,omitempty"`
	Note      string               `json:"note,omitempty"`
	Listens   string               `json:"listens,omitempty"`
	Publish   []manifest.Published `json:"publish,omitempty"`
	Headers   []string             `json:"headers,omitempty"`
	Isolation manifest.Isolation   `json:"isolation,omitempty"`
	Files     *Files               `json:"filesystem,omitempty"`
	Env       *Env                 `json:"env,omitempty"`
	Network   manifest.Network     `json:"network"`
	// CallNetwork maps the name in a tool's rule to what is open only during its calls.
	CallNetwork map[string][]string `json:"call_network,omitempty"`
	Secrets     []Secret            `json:"secrets,omitempty"`
	Tools       manifest.Tools      `json:"tools,omitzero"`
	Pins        Pins                `json:"pins,omitzero"`
	Limits      Limits              `json:"limits"`
	Subprocess  bool                `json:"subprocess"`
	UnixSockets bool                `json:"unix_sockets"`
	Catalog     []string            `json:"catalog,omitempty"`
	Sockets     []string            `json:"sockets,omitempty"`
	Warnings    []string            `json:"warnings,omitempty"`
	// Sources lists the settings that the user didn't write.
	Sources []manifest.Provenance `json:"sources,omitempty"`
	// Policy is set if this machine has one.
	Policy *Policy `json:"policy,omitempty"`
	// Refusal is set if a start would be refused.
	Refusal *fault.Error `json:"refusal,omitempty"`
}

// Files is what a sandbox sees beyond the system's programs.
type Files struct {
	Read     []string           `json:"read,omitempty"`
	Write    []string           `json:"write,omitempty"`
	Git      []string           `json:"git,omitempty"`
	Mounts   []manifest.Mount   `json:"mounts,omitempty"`
	Scratch  []manifest.Scratch `json:"scratch,omitempty"`
	Claims   []manifest.Claim   `json:"claims,omitempty"`
	Program  []string           `json:"program,omitempty"`
	ReadOnly []string           `json:"read_only,omitempty"`
	Hidden   []string           `json:"hidden,omitempty"`
	Home     string             `json:"home,omitempty"`
	Dir      string             `json:"dir,omitempty"`
	// GitFolders come with Git. NoCommits lists the repositories whose .git is read-only.
	GitFolders []string `json:"git_folders,omitempty"`
	NoCommits  []string `json:"no_commits,omitempty"`
	// InHome maps paths below the private home to the grants that appear there.
	InHome map[string]string `json:"in_home,omitempty"`
}

// Env names the variables that a server gets, and those of this process that it doesn't.
type Env struct {
	Passed   []string `json:"passed"`
	Withheld []string `json:"withheld"`
}

// Secret is a secret without its value or its command, which may hold one.
type Secret struct {
	Name    string   `json:"name"`
	From    string   `json:"from"`
	Hosts   []string `json:"hosts,omitempty"`
	Header  string   `json:"header,omitempty"`
	Query   string   `json:"query,omitempty"`
	Exposed bool     `json:"exposed"`
	AsFile  bool     `json:"as_file,omitempty"`
}

// Limits are those in force, defaults included.
type Limits struct {
	Memory      int64                `json:"memory,omitempty"`
	CPU         float64              `json:"cpu,omitempty"`
	Pids        int                  `json:"pids,omitempty"`
	Timeout     string               `json:"timeout"`
	IdleTimeout string               `json:"idle_timeout,omitempty"`
	EnforcedBy  *backend.Enforcement `json:"enforced_by,omitempty"`
}

// Describe goes as far as it can, and puts the first obstacle in Refusal.
func Describe(d dirs.Dirs, m *manifest.Manifest) Report {
	if m.Builtin != "" {
		m = code.Profile(m)
	}
	r := Report{
		Builtin: m.Builtin, Trust: m.Trust, Sources: m.Origin.Sources, User: m.User,
		Name: m.Name, Config: m.Origin.File, Command: credential.Redact(catalog.Shown(m)), Network: m.Network,
		Subprocess: m.Subprocess, UnixSockets: m.UnixSockets, Limits: Limits{Timeout: m.Limits.CallTimeout().String()},
	}
	if r.Install = m.Install; m.IdleTimeout > 0 {
		r.Limits.IdleTimeout = m.IdleTimeout.String()
	}
	r.addSecrets(m)
	r.addCalls(m)
	r.addPolicy(m)
	r.Sockets, r.Warnings = m.Sockets, append(r.Warnings, compartment.ArgumentWarnings(m)...)
	r.Catalog = catalog.Notices(m)
	r.refuse(compartment.Enforceable(m))
	r.addTools(d.State, m)
	if m.Remote != nil {
		r.Note = m.Remote.Note
		r.URL, r.Headers = withoutCredentials(m.Remote.URL), slices.Sorted(maps.Keys(m.Remote.Headers))
		return r
	}
	r.addPorts(m)
	r.Isolation = compartment.Isolation(m)
	r.Limits.Memory, r.Limits.CPU, r.Limits.Pids = m.Limits.MaxMemory(), m.Limits.MaxCPU(), m.Limits.MaxPids()
	passed, withheld := environ.Scope(m, os.Environ())
	withheld = slices.DeleteFunc(withheld, func(name string) bool { return m.Secrets[name].Expose })
	r.Env = &Env{Passed: append([]string{}, slices.Sorted(maps.Keys(passed))...), Withheld: append([]string{}, withheld...)}

	chosen, err := compartment.Choose(m)
	if err == nil {
		var enforcement backend.Enforcement
		if enforcement, err = chosen.Check(m); err == nil {
			r.Limits.EnforcedBy = &enforcement
		}
	}
	r.refuse(err)
	prog, err := r.resolve(d, m)
	r.refuse(err)
	if m.Network.Mode == manifest.Direct && r.Isolation != manifest.Process {
		r.Warnings = append(r.Warnings, filter.Warning)
	}
	if caveat := rule.Caveat(m); caveat != "" {
		r.Warnings = append(r.Warnings, caveat)
	}
	r.refuse(compartment.Suits(chosen, prog))
	if r.Isolation == manifest.WASM {
		r.Subprocess = false
	}
	if r.Isolation == manifest.Process {
		r.Network.Mode, r.UnixSockets = manifest.Direct, true
		r.Warnings = append(r.Warnings, process.Warning)
	} else {
		r.refuse(r.addFiles(d, m, prog))
	}
	return r
}

// Warnings lists all that a report of the manifest would warn of.
func Warnings(d dirs.Dirs, m *manifest.Manifest) []string {
	warnings := Describe(d, m).Warnings
	if m.Trust != nil && m.Trust.Warning != "" {
		warnings = append(warnings, m.Trust.Warning)
	}
	return warnings
}

func (r *Report) refuse(err error) {
	if err != nil && r.Refusal == nil {
		r.Refusal = fault.From(err)
	}
}

func (r *Report) resolve(d dirs.Dirs, m *manifest.Manifest) (program.Program, error) {
	if m.Builtin != "" {
		agent, _, err := runner.Agent(m)
		return agent, err
	}
	prog, err := dev.Program(m, func() (program.Program, error) {
		status, err := install.Describe(d, m)
		if r.Image = status.Image; status.Launcher != "" {
			r.Package = status.String()
		}
		return status.Program, err
	})
	if err == nil {
		prog, err = catalog.Adapt(m, prog)
	}
	if err == nil && prog.Path != "" {
		r.Program = credential.Redact(append([]string{prog.Path}, prog.Args[1:]...))
	}
	return prog, err
}

func (r *Report) addFiles(d dirs.Dirs, m *manifest.Manifest, prog program.Program) error {
	r.Files = &Files{Read: m.Filesystem.Read, Write: m.Filesystem.Write, Mounts: m.Filesystem.Mounts, Program: slices.Concat(prog.Projects, prog.Runtime)}
	if compartment.InPod(m) {
		r.Files.Claims, r.Files.Scratch, r.Files.Home = m.Kubernetes.Claims, m.Filesystem.Scratch, kubernetes.View(m, "", nil).Home
		return nil
	}
	// Planned with a throwaway home, so that explaining makes none.
	v, err := compartment.Plan(view.Request{Manifest: m, Program: prog, Dirs: d, Preview: true})
	if err != nil {
		return err
	}
	r.addGrants(m, v)
	r.Files.ReadOnly, r.Files.Hidden = v.Guarded(view.Bind), v.Guarded(view.Hide)
	r.Files.Home = filepath.Join(filepath.Dir(v.Home), compartment.HomeName(m, prog))
	if r.Files.Dir = v.Dir; v.Dir == v.Home {
		r.Files.Dir = r.Files.Home
	}
	if r.Files.Scratch = m.Filesystem.Scratch; m.Builtin != "" {
		r.Files.Home, r.Files.Dir = v.Home, runner.WorkDir
	}
	r.Warnings = append(r.Warnings, v.Warnings...)
	return nil
}

func (r *Report) addSecrets(m *manifest.Manifest) {
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		s := m.Secrets[name]
		ref := s.From.Ref
		if len(s.From.Command) > 0 {
			ref = s.From.Command[0]
		}
		r.Secrets = append(r.Secrets, Secret{Name: name, From: string(s.From.Kind) + ":" + cmp.Or(ref, name),
			Hosts: s.Hosts, Header: s.Header, Query: s.Query, Exposed: s.Expose, AsFile: s.AsFile})
		if s.Expose {
			r.Warnings = append(r.Warnings, name+" is exposed: the server holds its real value, and can send it wherever it can reach")
		}
	}
}

func withoutCredentials(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return credential.Redact([]string{u.String()})[0]
}
