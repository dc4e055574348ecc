package install

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/environ"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/install/registry"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// request is a launcher's line, with the user's settings.
type request struct {
	server *manifest.Manifest
	line   *launcher.Line
	caller program.Caller
	user   registry.User
	config *registry.Config
	kind   installer
	slot   slot
	// in is set if the packages are to be baked into an image.
	in *imaged
	// locked is the pin of the lock beside the config, if any, and digest is its own.
	locked *lockfile.Pin
	digest string
}

// installer is what differs between ecosystems.
type installer interface {
	settings() (*registry.Config, error)
	// defaultRegistry asks the tool, so that no host is named here.
	defaultRegistry(context.Context, *job) (string, error)
	// lend passes the registries' credentials to job.lendSecret.
	lend(*job)
	// prepare chooses the interpreter.
	prepare(context.Context, *job) error
	// study reads a fetched source, and runs none of its code.
	study(context.Context, *source) error
	// install fills the job's tree, and returns what it found there.
	install(context.Context, *job) (*record, *lockfile.Pin, error)
	// latest returns the versions that the job's packages would get.
	latest(context.Context, *job) ([]Package, error)
	// runtime is the interpreter of an install.
	runtime(*record) (program.Program, error)
	// bin is the folder of executables, below the tree.
	bin() string
}

func newRequest(d dirs.Dirs, m *manifest.Manifest, line *launcher.Line, in *imaged) (*request, error) {
	r := &request{server: m, line: line, in: in, caller: callerOf(m), user: registry.User{OS: runtime.GOOS, Home: d.UserHome, Env: map[string]string{}}}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		r.user.Env[name] = value
	}
	// A client's config names a private registry in the server's env. These
	// values are read as settings here, and reach no install sandbox.
	for name, value := range m.Env {
		// The others may be an MCP registry's, which must not fill in a ${NAME} of the user's .npmrc.
		if m.Trust == nil || m.Trust.Registry == "" || environ.Steers(name) {
			r.user.Env[name] = value
		}
	}
	if err := r.preferBesideLauncher(); err != nil {
		return nil, err
	}
	r.kind = npm{r}
	if line.Ecosystem == launcher.Python {
		r.kind = uv{r}
	}
	var err error
	if r.config, err = r.kind.settings(); err != nil {
		return nil, err
	}
	r.slot = newSlot(d, r.key())
	switch entry, err := Locked(m); {
	case err != nil, entry == nil:
		return r, err
	case entry.Install != nil:
		return r, r.obey(entry.Install)
	case in == nil || entry.Image == nil:
		return r, drift(m, "a package", "an image that holds it")
	}
	return r, nil
}

// preferBesideLauncher makes /some/node/bin/npx mean that folder's node and npm.
func (r *request) preferBesideLauncher() error {
	if r.in != nil || filepath.Base(r.server.Command[0]) == r.server.Command[0] {
		return nil
	}
	path, err := r.caller.Find(r.server.Command[0])
	if err != nil {
		return err
	}
	folders := []string{filepath.Dir(path)}
	if target, err := os.Readlink(path); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(folders[0], target)
		}
		folders = append(folders, filepath.Dir(target))
	}
	r.caller.Path = strings.Join(append(folders, r.caller.Path), string(os.PathListSeparator))
	return nil
}

// tool resolves a program that the line needs but does not name.
func (r *request) tool(name string) (program.Program, error) {
	if r.in != nil {
		return toolIn(r.in.base, name), nil
	}
	p, err := r.caller.Resolve([]string{name})
	if err != nil {
		e := fault.From(err)
		return p, fault.New(e.Exit, e.Code, "%s needs %s", r.line.Tool, e.Reason).Fix("%s", strings.Replace(e.Remedy, "name it by its full path", "put it on PATH", 1))
	}
	return p, nil
}

func (r *request) confined() bool { return compartment.Isolation(r.server) != manifest.Process }

func (r *request) specs() []string {
	var specs []string
	for _, p := range r.line.Packages {
		specs = append(specs, p.Spec(r.line.Ecosystem))
	}
	return specs
}

// key names the install. What is hashed is a stored format: a change to it
// would move every unpinned line to a new version.
func (r *request) key() string {
	data, _ := json.Marshal([]any{
		r.line.Ecosystem, r.specs(), r.config.Sources, r.pythonAsked(),
		r.server.Install.Scripts, r.confined(), runtime.GOOS, runtime.GOARCH,
	})
	if r.in != nil {
		data, _ = json.Marshal([]string{r.contents(), r.in.ref, r.in.store.Arch})
	}
	sum := sha256.Sum256(data)
	name := strings.NewReplacer("@", "", "/", "-").Replace(r.line.Packages[0].Name)
	if source := r.line.Packages[0].Source; source.URL != "" {
		name = map[bool]string{true: "git", false: "url"}[source.Git]
	}
	return fmt.Sprintf("%.48s-%x", name, sum[:12])
}

func (r *request) status() (Status, error) {
	status := Status{Launcher: r.line.Tool, Requested: r.specs(), Registry: r.config.Default}
	status.Program.Identity = r.identity()
	rec, err := r.onRecord()
	if rec == nil {
		return status, err
	}
	status.take(rec)
	if !r.slot.holds(rec) || !r.sameNode(rec) {
		return status, nil
	}
	status.Installed, status.Folder = true, r.slot.tree(rec)
	status.Program, err = r.program(rec)
	return status, err
}
