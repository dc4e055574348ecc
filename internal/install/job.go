package install

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const timeLimit = 15 * time.Minute

// job is one attempt to install.
type job struct {
	*request
	host compartment.Host
	// packages are the line's, at the recorded versions if there are any.
	packages []launcher.Package
	// The sandbox writes to tree and scratch, and only reads given.
	tree, scratch, given string
	network              manifest.Network
	secrets              map[string]manifest.Secret
	// roots is a file of the user's own CAs, if there are any.
	roots string
	// python is the interpreter, once it has been asked.
	python *interpreter
	// pinned is what must be installed, if anything is. It is whole if it names all the tree.
	pinned  *lockfile.Pin
	whole   bool
	sources []*source
	skipped []string
	// addons is set if the tree has a native addon.
	addons bool
}

func (r *request) newJob(host compartment.Host) *job {
	return &job{request: r, host: host, packages: slices.Clone(r.line.Packages)}
}

// lockSlot returns the function that removes the job's leftovers and frees the slot.
func (j *job) lockSlot(ctx context.Context) (func(), error) {
	lock, err := j.slot.lock(ctx, func() { j.say("waiting for another install of %s", strings.Join(j.specs(), ", ")) })
	if err != nil {
		return nil, cmp.Or(ctx.Err(), unwritable(err))
	}
	return func() {
		j.slot.tidy()
		lock.Close()
	}, nil
}

// install leaves a whole install on record, or else nothing new.
func (r *request) install(ctx context.Context, host compartment.Host) error {
	j := r.newJob(host)
	unlock, err := j.lockSlot(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	earlier, err := r.onRecord()
	if err != nil {
		return err
	}
	if earlier != nil && r.holds(ctx, earlier) {
		if r.sameNode(earlier) {
			return nil
		}
		if suits, err := j.suitsNode(ctx, earlier); suits || err != nil {
			return err
		}
	}
	j.holdTo(cmp.Or(r.locked, earlier.pin()))
	rec, err := j.make(ctx)
	if err != nil {
		return err
	}
	if err := r.slot.write(rec); err != nil {
		return unwritable(err)
	}
	j.say("installed %s", rec.Packages[0])
	return nil
}

// make returns the record of a new tree, unwritten. The caller holds the slot's lock.
func (j *job) make(ctx context.Context) (*record, error) {
	Sweep(j.host.Dirs)
	j.slot.tidy()
	what := strings.Join(j.specs(), ", ")
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fault.New(fault.ExitTimeout, "install_timeout",
		"the install of %s did not end within %d minutes", what, timeLimit/time.Minute).Fix("check the registry, and try again"))
	defer cancel()
	rec, err := j.build(ctx, what)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), j.blame(err))
	}
	if j.in != nil {
		err = j.bake(ctx, rec)
	}
	return rec, err
}

// holds reports whether what is on record is still there.
func (r *request) holds(ctx context.Context, rec *record) bool {
	if r.in == nil {
		return r.slot.holds(rec)
	}
	img, _ := r.imageOnRecord(ctx)
	return img != nil
}

func newTreeName() string { return strings.ToLower(rand.Text()[:8]) }

func (j *job) makeFolders(name string) error {
	j.tree = filepath.Join(j.slot.folder, name)
	j.scratch, j.given = j.tree+".scratch", j.tree+".given"
	for _, dir := range []string{j.tree, j.scratch, j.given} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return unwritable(err)
		}
	}
	return nil
}

// findRegistry chooses the interpreter, and asks the installer for its default registry if none is set.
func (j *job) findRegistry(ctx context.Context) error {
	if err := j.kind.prepare(ctx, j); err != nil || j.config.Default != "" {
		return err
	}
	address, err := j.kind.defaultRegistry(ctx, j)
	j.config.Default = strings.TrimRight(address, "/") + "/"
	return err
}

func (j *job) build(ctx context.Context, what string) (*record, error) {
	err := j.makeFolders(newTreeName())
	if err = cmp.Or(err, j.giveRoots()); err == nil {
		err = j.findRegistry(ctx)
	}
	if err == nil {
		err = j.fetchSources(ctx)
	}
	if err != nil {
		return nil, err
	}
	from := j.config.For(j.packages[0].Name)
	if j.packages[0].Source.URL != "" {
		j.say("installing %s, with what it needs from %s", what, from)
	} else {
		j.say("installing %s from %s", what, from)
	}
	if err := j.openRegistries(ctx); err != nil {
		return nil, err
	}
	rec, pin, err := j.kind.install(ctx, j)
	if err != nil {
		return nil, err
	}
	for _, s := range j.sources {
		pin.Packages[s.at] = s.Package
	}
	if j.pinned != nil {
		if err := j.keptToPin(pin); err != nil {
			return nil, err
		}
	}
	if j.whole {
		pin = j.pinned
	}
	rec.setPin(pin)
	rec.V, rec.Ecosystem, rec.Registry, rec.Scripts = recordVersion, j.line.Ecosystem, from, j.server.Install.Scripts
	rec.Time, rec.Tree, rec.Skipped = time.Now().UTC().Truncate(time.Second), filepath.Base(j.tree), j.skipped
	return rec, nil
}

// name is what the audit log calls the install.
func (j *job) name() string { return j.server.Name + ".install" }

func (j *job) say(format string, args ...any) {
	j.host.Notify(j.server.Name + ": " + fmt.Sprintf(format, args...))
}

// give writes a file that the sandbox can read and can't change.
func (j *job) give(name, content string) (string, error) {
	path := filepath.Join(j.given, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return "", unwritable(err)
	}
	return path, nil
}

func unwritable(err error) error {
	return fault.NoSandbox("cache_unwritable", "can't store the install: %w", err).Fix("make room or make the folder writable, or set BULKHEAD_HOME")
}
