package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
)

const platform = runtime.GOOS + "/" + runtime.GOARCH

// pin returns nil for a nil record.
func (rec *record) pin() *lockfile.Pin {
	if rec == nil {
		return nil
	}
	p := &lockfile.Pin{Packages: rec.Packages, Python: rec.PythonVersion, Platform: rec.Platform}
	// A tree that can't be read leaves a pin of versions alone, which no lock takes.
	_ = json.Unmarshal(rec.Dependencies, &p.Tree)
	return p
}

func (rec *record) setPin(p *lockfile.Pin) {
	rec.Packages, rec.PythonVersion, rec.Platform, rec.Digest = p.Packages, p.Python, p.Platform, p.Digest()
	rec.Dependencies, _ = json.Marshal(p.Tree)
}

// obey holds a request to its lock.
func (r *request) obey(p *lockfile.Pin) error {
	file := lockfile.Beside(r.server.Origin.File)
	if p.Platform != "" && p.Platform != r.platform() {
		return fault.New(fault.ExitFailed, "lock_platform", "%s holds %s for %s alone, as the index lacked what other platforms need", file, r.server.Name, p.Platform).
			Fix("resolve it again on an index that has them: %s", HowToUpdate(r.server))
	}
	if !r.fits(p) {
		return fault.New(fault.ExitUsage, "bad_lock", "%s: the packages of %s are not those that it says were requested", file, r.server.Name).
			Fix("restore it from version control, or run: %s", HowToUpdate(r.server))
	}
	r.locked, r.digest = p, p.Digest()
	r.slot = r.slot.forLock(r.digest)
	return nil
}

func (r *request) platform() string {
	if r.in != nil {
		return "linux/" + r.in.store.Arch
	}
	return platform
}

// fits keeps a lock from passing another package, or another version, off as the one that the config names.
func (r *request) fits(p *lockfile.Pin) bool {
	return slices.EqualFunc(r.line.Packages, p.Packages, func(asked launcher.Package, got Package) bool {
		if s := asked.Source; s.URL != "" {
			return s.Git == (got.Commit != "") && (!lockfile.IsCommit(s.Ref) || s.Ref == got.Commit)
		}
		name, same := asked.Name, strings.HasPrefix(strings.TrimLeft(asked.Version, "=v")+"+", got.Version+"+")
		if r.line.Ecosystem == launcher.Python {
			name, same = launcher.Normalize(name), admits(asked.Version, got.Version)
		}
		return got.Name == asked.Name && (same || !asked.Exact(r.line.Ecosystem)) && !slices.ContainsFunc(p.Tree, func(d lockfile.Dependency) bool {
			return cmp.Or(d.Path, d.Name) == name && (d.Name != name || d.Version != got.Version || d.URL != "" || d.Source)
		})
	})
}

// onRecord returns nil if nothing is on record that the lock allows.
func (r *request) onRecord() (*record, error) {
	rec, err := r.slot.read()
	if rec != nil && r.locked != nil && rec.Digest != r.digest {
		return nil, nil
	}
	return rec, err
}

// holdTo makes the job install what a pin names.
func (j *job) holdTo(p *lockfile.Pin) {
	if p == nil || len(p.Packages) != len(j.packages) {
		return
	}
	j.pinned = p
	j.whole = lockfile.Server{Requested: "-", Install: p}.Check() == nil
	for i, pkg := range p.Packages {
		if j.packages[i].Version = pkg.Version; j.line.Ecosystem == launcher.Python {
			j.packages[i].Version = "==" + pkg.Version
		}
	}
}

// keptToPin checks the installer's result, whatever the installer was told.
func (j *job) keptToPin(now *lockfile.Pin) error {
	for i, was := range j.pinned.Packages {
		for hash := range strings.FieldsSeq(was.Integrity) {
			if !slices.Contains(strings.Fields(now.Packages[i].Integrity), hash) {
				return j.otherContent(was.String())
			}
		}
	}
	if !j.whole {
		return nil
	}
	pinned := map[string]lockfile.Dependency{}
	for _, d := range j.pinned.Tree {
		pinned[d.Place()] = d
	}
	for _, d := range now.Tree {
		was, ok := pinned[d.Place()]
		if !ok || was.Name != d.Name || was.Source != d.Source || !d.Source && (was.Version != d.Version || was.Integrity != d.Integrity) {
			return fault.New(fault.ExitFailed, "pin_not_kept", "the installer chose %s %s, which is not what was pinned", d.Name, d.Version).Fix("%s", j.howToMove())
		}
	}
	return nil
}

func (j *job) otherContent(what string) *fault.Error {
	return fault.New(fault.ExitFailed, "integrity_changed", "its source now serves other content for %s than was pinned", what).Fix("%s", j.howToMove())
}

// blame tells an installer's refusal of a hash from its other failures.
func (j *job) blame(err error) error {
	reason := fault.From(err).Reason
	if j.pinned == nil || !strings.Contains(reason, "EINTEGRITY") && !strings.Contains(reason, "Hash mismatch") {
		return err
	}
	e := j.otherContent(j.pinned.Packages[0].String() + ", or for a package that it needs,")
	if _, said, ok := strings.Cut(reason, "\n"); ok {
		e.Reason += "\n" + said
	}
	return e
}

func (j *job) howToMove() string {
	return fmt.Sprintf("find out why; a person can review what is served now with: %s", HowToUpdate(j.server))
}
