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
	// python is the image's, once it has been asked.
	python *imagePython
}

// install leaves a whole install on record, or else nothing new.
func (r *request) install(ctx context.Context, host compartment.Host) error {
	j := &job{request: r, host: host, packages: slices.Clone(r.line.Packages)}
	what := strings.Join(r.specs(), ", ")
	lock, err := r.slot.lock(ctx, func() { j.say("waiting for another install of %s", what) })
	if err != nil {
		return cmp.Or(ctx.Err(), unwritable(err))
	}
	defer lock.Close()
	earlier, err := r.slot.read()
	if err != nil || earlier != nil && r.holds(ctx, earlier) {
		return err
	}
	Sweep(host.Dirs)
	r.slot.tidy()
	defer r.slot.tidy()

	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fault.New(fault.ExitTimeout, "install_timeout",
		"the install of %s did not end within %d minutes", what, timeLimit/time.Minute).Fix("check the registry, and try again"))
	defer cancel()
	j.pin(earlier)
	rec, err := j.build(ctx, what)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if err := sameAs(earlier, rec, r.slot.file); err != nil {
		return err
	}
	if r.in != nil {
		if err := j.bake(ctx, rec); err != nil {
			return err
		}
	}
	if err := r.slot.write(rec); err != nil {
		return unwritable(err)
	}
	j.say("installed %s %s", rec.Packages[0].Name, rec.Packages[0].Version)
	return nil
}

// holds reports whether what is on record is still there.
func (r *request) holds(ctx context.Context, rec *record) bool {
	if r.in == nil {
		return r.slot.holds(rec)
	}
	img, _ := r.imageOnRecord(ctx)
	return img != nil
}

func (j *job) build(ctx context.Context, what string) (*record, error) {
	name := strings.ToLower(rand.Text()[:8])
	j.tree = filepath.Join(j.slot.folder, name)
	j.scratch, j.given = j.tree+".scratch", j.tree+".given"
	for _, dir := range []string{j.tree, j.scratch, j.given} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, unwritable(err)
		}
	}
	if j.config.Default == "" {
		address, err := j.kind.defaultRegistry(ctx, j)
		if err != nil {
			return nil, err
		}
		j.config.Default = strings.TrimRight(address, "/") + "/"
	}
	from := j.config.For(j.packages[0].Name)
	j.say("installing %s from %s", what, from)
	if err := j.openRegistries(ctx); err != nil {
		return nil, err
	}
	rec, err := j.kind.install(ctx, j)
	if err != nil {
		return nil, err
	}
	rec.V, rec.Ecosystem, rec.Registry, rec.Scripts = recordVersion, j.line.Ecosystem, from, j.server.Install.Scripts
	rec.Time, rec.Tree = time.Now().UTC().Truncate(time.Second), name
	return rec, nil
}

// pin holds an install whose files are gone to the versions on record.
func (j *job) pin(earlier *record) {
	if earlier == nil || len(earlier.Packages) != len(j.packages) {
		return
	}
	for i, p := range earlier.Packages {
		if j.packages[i].Version = p.Version; j.line.Ecosystem == launcher.Python {
			j.packages[i].Version = "==" + p.Version
		}
	}
}

// sameAs refuses other content under a recorded version. A release may have gained files.
func sameAs(earlier, now *record, file string) error {
	if earlier == nil {
		return nil
	}
	for i, was := range earlier.Packages[:min(len(earlier.Packages), len(now.Packages))] {
		for hash := range strings.FieldsSeq(was.Integrity) {
			if !slices.Contains(strings.Fields(now.Packages[i].Integrity), hash) {
				return fault.New(fault.ExitFailed, "integrity_changed", "the registry now serves other content for %s %s than was first installed", was.Name, was.Version).
					Fix("if you trust the change, remove %s", file)
			}
		}
	}
	return nil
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
