// Package install turns a launcher's line, such as npx or uvx, into a program.
// The package is installed once, in a sandbox that reaches only the user's
// registry, and then runs from that read-only install.
package install

import (
	"context"
	"strings"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// Status says what a manifest's command comes to.
type Status struct {
	// Launcher is empty if the command is not a launcher's line.
	Launcher string `json:"launcher,omitempty"`
	// Requested lists the packages as the line asks for them.
	Requested []string `json:"requested,omitempty"`
	// Registry is empty where the installer's own default applies and nothing is installed yet.
	Registry  string `json:"registry,omitempty"`
	Installed bool   `json:"installed"`
	// Packages lists the versions on record.
	Packages []Package `json:"packages,omitempty"`
	// Skipped names the packages whose install scripts did not run.
	Skipped []string `json:"skipped_scripts,omitempty"`
	Folder  string   `json:"folder,omitempty"`
	// Image names the image that it runs in, if any.
	Image string `json:"image,omitempty"`
	// InPod is set if a cluster pulls that image, which is then taken on trust to hold the packages.
	InPod bool `json:"in_pod,omitempty"`
	// Program has only its Identity until the packages are installed.
	Program program.Program `json:"-"`

	record *record
	base   func(context.Context) (*lockfile.Image, error)
}

func (s *Status) take(rec *record) {
	s.record, s.Registry, s.Packages, s.Skipped = rec, rec.Registry, rec.Packages, rec.Skipped
}

// Pins returns the packages and the image as a lock names them.
func (s Status) Pins(ctx context.Context) (pins lockfile.Server, err error) {
	if pins.Install = s.record.pin(); s.base != nil {
		pins.Image, err = s.base(ctx)
	}
	return pins, err
}

// String says in one line what is installed, or would be.
func (s Status) String() string {
	var versions []string
	for _, p := range s.Packages {
		versions = append(versions, p.String())
	}
	if versions == nil {
		versions = s.Requested
	}
	switch list := strings.Join(versions, ", "); {
	case s.InPod:
		return strings.TrimPrefix(list+", in ", ", in ") + "the image " + s.Image + ", which the cluster pulls"
	case s.Launcher == "" && s.Image != "":
		return "the image " + s.Image + map[bool]string{true: " is here", false: " is not pulled yet"}[s.Installed]
	case s.Installed && s.Image != "":
		return list + ", in the image " + s.Image
	case s.Launcher == "":
		return "nothing to install"
	case s.Installed && strings.Contains(s.Requested[0], "://"):
		return list + ", installed from " + s.Requested[0]
	case s.Installed:
		return list + ", installed from " + s.Registry
	default:
		return list + ", not installed yet"
	}
}

// Resolve returns the program of a manifest's command, and first installs it if need be.
func Resolve(ctx context.Context, host compartment.Host, m *manifest.Manifest) (program.Program, error) {
	status, err := Ensure(ctx, host, m)
	return status.Program, err
}

// Ensure is Resolve with all that is known of the install.
func Ensure(ctx context.Context, host compartment.Host, m *manifest.Manifest) (Status, error) {
	if u, ok := ctx.Value(tryingKey{}).(*Update); ok {
		return Status{Installed: true, Program: u.program}, nil
	}
	if compartment.InPod(m) {
		return inPod(m)
	}
	if compartment.InImage(m) {
		return inImage(ctx, host, m, false)
	}
	req, status, err := look(host.Dirs, m)
	if err != nil || req == nil || status.Installed && use(status.Folder) {
		return status, err
	}
	if err := req.install(ctx, host); err != nil {
		return status, err
	}
	if status, err = req.status(); err == nil && (!status.Installed || !use(status.Folder)) {
		err = vanished("the install in " + req.slot.folder)
	}
	return status, err
}

// Describe only reads files, and asks an engine what it has: it installs nothing and starts nothing.
func Describe(d dirs.Dirs, m *manifest.Manifest) (Status, error) {
	if compartment.InPod(m) {
		return inPod(m)
	}
	if compartment.InImage(m) {
		return inImage(context.Background(), compartment.Host{Dirs: d}, m, true)
	}
	_, status, err := look(d, m)
	return status, err
}

func callerOf(m *manifest.Manifest) program.Caller {
	return program.Caller{Dir: m.Dir, Path: m.Env["PATH"], Read: m.Filesystem.Read, Write: m.Filesystem.Write}
}

func look(d dirs.Dirs, m *manifest.Manifest) (*request, Status, error) {
	line, err := launcher.Parse(m.Command)
	if err != nil {
		return nil, Status{}, err
	}
	if line == nil {
		if _, err := Locked(m); err != nil {
			return nil, Status{}, err
		}
		p, err := callerOf(m).Resolve(m.Command)
		return nil, Status{Program: p}, err
	}
	req, err := newRequest(d, m, line, nil)
	if err != nil {
		return nil, Status{}, err
	}
	status, err := req.status()
	return req, status, err
}
