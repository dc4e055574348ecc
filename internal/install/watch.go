package install

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// watched holds the latest manifest of each server that this process looks after.
var watched sync.Map

// Watch looks for newer releases of a server's packages, at most once a day
// among all processes, while this one lasts. It returns at once, and nothing waits for it.
func Watch(host compartment.Host, m *manifest.Manifest) {
	if line, _ := launcher.Parse(m.Command); line == nil {
		return
	}
	// It outlives a tenant's gateway, and is no part of its quota or its calls.
	host = *cmp.Or(host.Operator, &host)
	key := host.Dirs.State + "\x00" + m.Name
	if _, already := watched.Swap(key, m); already {
		return
	}
	host.Notify, host.Calls = func(string) {}, nil
	var look func()
	look = func() {
		latest, _ := watched.Load(key)
		if m := latest.(*manifest.Manifest); !m.Install.NoUpdateCheck && os.Getenv("BULKHEAD_NO_UPDATE_CHECK") == "" {
			_, _ = checkReleases(context.Background(), host, m, false) // a failure is in the check's file
		}
		time.AfterFunc(time.Hour, look)
	}
	time.AfterFunc(checkAfter, look)
}

// Check looks for newer releases now, and installs nothing.
func Check(ctx context.Context, host compartment.Host, m *manifest.Manifest) ([]Release, error) {
	return checkReleases(ctx, host, m, true)
}

func checkReleases(ctx context.Context, host compartment.Host, m *manifest.Manifest, now bool) ([]Release, error) {
	file := checkFile(host.Dirs, m)
	recent := func(t time.Time) bool { return !now && time.Since(t).Abs() < checkEvery }
	if line, _ := launcher.Parse(m.Command); line == nil || recent(readCheck(file).Time) ||
		!slices.ContainsFunc(line.Packages, func(p launcher.Package) bool { return !p.Exact(line.Ecosystem) }) {
		return nil, nil
	}
	local := *m
	local.Container.Pull = manifest.PullNever
	r, _, err := requestFor(ctx, host, &local)
	if r == nil || err != nil {
		return nil, err
	}
	rec, err := r.onRecord()
	if rec == nil && err == nil && now && r.locked != nil {
		rec = &record{} // a fresh checkout, which has only the lock
		rec.setPin(r.locked)
	}
	// An install counts as a look.
	if rec == nil || len(rec.Packages) != len(r.line.Packages) || recent(rec.Time) {
		return nil, err
	}
	c := check{V: 1, Time: time.Now().UTC().Truncate(time.Second), Slot: strings.TrimSuffix(filepath.Base(r.slot.file), ".json"), Digest: rec.Digest}
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	// In a slot of its own, the check makes no start wait.
	r.slot = r.slot.variant("check")
	j := r.newJob(host)
	unlock, err := j.lockSlot(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	last := readCheck(file)
	if recent(last.Time) {
		return nil, nil
	}
	// The attempt counts, so that a registry that is down is not asked at each start.
	if last.Digest == c.Digest {
		c.Releases = last.Releases
	}
	if err := c.write(file); err != nil {
		return nil, unwritable(err)
	}
	available, err := j.available(ctx, rec)
	if err != nil {
		c.Error = fault.From(err).Reason
		return nil, cmp.Or(c.write(file), err)
	}
	c.Releases = nil
	for i, p := range available {
		if was := rec.Packages[i]; p.String() != was.String() {
			was.Integrity, p.Integrity = "", ""
			c.Releases = append(c.Releases, Release{Server: m.Name, Installed: was, Available: p, Checked: c.Time, Remedy: HowToUpdate(m)})
		}
	}
	return c.Releases, c.write(file)
}

// available has the installer itself choose, so that ranges and the user's
// settings mean what they would in an update. Exact versions are not asked about.
func (j *job) available(ctx context.Context, rec *record) ([]Package, error) {
	j.pinned, j.packages = &lockfile.Pin{Python: rec.PythonVersion}, nil
	j.line.NoPythonDownloads = true
	err := j.makeFolders(newTreeName())
	if err == nil && j.in != nil {
		err = j.in.fetch(ctx)
	}
	if err = cmp.Or(err, j.giveRoots()); err != nil {
		return nil, err
	}
	found, asked := slices.Clone(rec.Packages), []int{}
	for i, p := range j.line.Packages {
		if p.Exact(j.line.Ecosystem) {
			continue
		}
		if !p.Source.Git {
			j.packages, asked = append(j.packages, p), append(asked, i)
		} else if commit, err := j.headOf(ctx, p.Source); err != nil {
			return nil, err
		} else if commit != "" && commit != found[i].Commit {
			found[i] = Package{Name: found[i].Name, Commit: commit}
		}
	}
	if len(asked) == 0 {
		return found, nil
	}
	if err = j.findRegistry(ctx); err == nil {
		err = j.openRegistries(ctx)
	}
	if err != nil {
		return nil, err
	}
	latest, err := j.kind.latest(ctx, j)
	for n, p := range latest {
		found[asked[n]] = p
	}
	return found, err
}
