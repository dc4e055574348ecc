package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
)

// resolve chooses versions that work here, and then adds what other platforms
// need beside them. An index may lack that, which is no fault on this one.
func (u uv) resolve(ctx context.Context, j *job) (*lockfile.Pin, error) {
	here, err := u.compile(ctx, j, false, "--generate-hashes")
	if err != nil {
		return nil, err
	}
	var versions strings.Builder
	for _, d := range here {
		if d.URL == "" && !d.Source {
			fmt.Fprintf(&versions, "%s==%s\n", d.Name, d.Version)
		}
	}
	constraints, err := j.give("constraints.txt", versions.String())
	if err != nil {
		return nil, err
	}
	pin := &lockfile.Pin{Python: minor(j.python.Version)}
	pin.Tree, err = u.compile(ctx, j, true, "--generate-hashes", "--universal", "--python-version", pin.Python, "--constraint", constraints)
	if err != nil {
		pin.Tree, pin.Platform = here, j.platform()
	}
	pin.Packages, err = j.packagesIn(here)
	return pin, cmp.Or(ctx.Err(), err)
}

func (j *job) packagesIn(tree []lockfile.Dependency) ([]Package, error) {
	var found []Package
	for i, p := range j.packages {
		for _, d := range tree {
			if d.Name == launcher.Normalize(p.Name) && plainWord(d.Version) && len(found) == i {
				found = append(found, Package{Name: p.Name, Version: d.Version, Integrity: d.Integrity})
			}
		}
		if len(found) == i {
			return nil, unsafe(lockFile, "has no version of "+p.Name)
		}
	}
	return found, nil
}

func (u uv) compile(ctx context.Context, j *job, silent bool, options ...string) ([]lockfile.Dependency, error) {
	var wanted strings.Builder
	for _, p := range j.packages {
		fmt.Fprintln(&wanted, p.Spec(u.line.Ecosystem))
	}
	input, err := j.give("requirements.in", wanted.String())
	if err != nil {
		return nil, err
	}
	s, err := u.step(j, append([]string{"pip", "compile", "--quiet", "--no-header", "--no-annotate", "--output-file", filepath.Join(j.tree, lockFile), input}, options...)...)
	if err != nil {
		return nil, err
	}
	u.connect(&s)
	s.silent = silent
	if err := j.run(ctx, s); err != nil {
		return nil, err
	}
	t, err := rooted(j.tree)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	data, err := t.metadata(lockFile)
	return j.readRequirements(string(data)), err
}

// readRequirements reads lines of "name==version ; marker --hash=…" and "name @ URL ; marker --hash=…".
func (j *job) readRequirements(lock string) (tree []lockfile.Dependency) {
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(lock)) {
		parts := strings.Split(line, "--hash=")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if parts[0] == "" || parts[0][0] == '#' {
			continue
		}
		d := lockfile.Dependency{Integrity: strings.Join(parts[1:], " ")}
		d.Name, d.Marker, _ = strings.Cut(parts[0], " ; ")
		if d.Name, d.URL, _ = strings.Cut(d.Name, " @ "); d.URL == "" {
			d.Name, d.Version, _ = strings.Cut(d.Name, "==")
		}
		if s := j.sourceCalled(d.Name); s != nil {
			d = lockfile.Dependency{Name: d.Name, Version: s.Version, Source: true}
		}
		tree = append(tree, d)
	}
	return tree
}

// writeRequirements is the inverse, with each source as the wheel that this install has of it.
func (j *job) writeRequirements(tree []lockfile.Dependency) (string, error) {
	var out strings.Builder
	for _, d := range tree {
		if s := j.sourceCalled(d.Name); s != nil {
			f, err := os.Open(s.archive)
			if err != nil {
				return "", err
			}
			sum := sha256.New()
			_, err = io.Copy(sum, f)
			if f.Close(); err != nil {
				return "", err
			}
			d.URL, d.Integrity = j.wheelURL(s), fmt.Sprintf("sha256:%x", sum.Sum(nil))
		}
		if d.URL != "" {
			out.WriteString(d.Name + " @ " + d.URL)
		} else {
			out.WriteString(d.Name + "==" + d.Version)
		}
		if d.Marker != "" {
			out.WriteString(" ; " + d.Marker)
		}
		for hash := range strings.FieldsSeq(d.Integrity) {
			out.WriteString(" --hash=" + hash)
		}
		out.WriteString("\n")
	}
	return j.give("pinned.txt", out.String())
}

// latest builds nothing, even with scripts on: with --no-deps, uv needs no package's metadata.
func (u uv) latest(ctx context.Context, j *job) ([]Package, error) {
	if err := u.supply(ctx, j); err != nil {
		return nil, err
	}
	tree, err := u.compile(ctx, j, true, "--no-deps")
	if err != nil {
		return nil, err
	}
	return j.packagesIn(tree)
}
