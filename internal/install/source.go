package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// maxArchive bounds a source's file, and what is built from a source.
var maxArchive int64 = 1 << 30

// source is a git or URL source on its way to being one archive for the installer.
type source struct {
	launcher.Source
	// Package gets its commit or hash when it is fetched, and the rest when it is packed.
	Package
	// at is its place among the line's packages.
	at int
	// work has folders of its own, so that a build can't touch the install or its cache.
	work *job
	// archive is the host's file that holds it, once there is one.
	archive string
	// needs is a package that it will ask the registry for, if one is known.
	needs string
	// tools are the requirements of a Python build.
	tools []string
}

// fetchSources runs none of their code.
func (j *job) fetchSources(ctx context.Context) error {
	for i, p := range j.packages {
		if p.Source.URL == "" {
			continue
		}
		work := *j
		work.sources = nil
		s := &source{Source: p.Source, at: i, work: &work}
		if err := work.makeFolders(fmt.Sprintf("%s.source%d", filepath.Base(j.tree), i)); err != nil {
			return err
		}
		var was Package
		if j.pinned != nil {
			was = j.pinned.Packages[i]
		}
		j.say("fetching %s", p.Source)
		var err error
		if s.Git {
			s.Commit, err = work.checkOut(ctx, p.Source, cmp.Or(was.Commit, s.Ref))
		} else if err = j.download(ctx, s); err == nil && was.Integrity != "" && was.Integrity != s.Integrity {
			err = j.otherContent(p.Source.String())
		}
		if err == nil {
			err = j.kind.study(ctx, s)
		}
		if err != nil {
			return err
		}
		j.sources = append(j.sources, s)
	}
	return nil
}

func (j *job) download(ctx context.Context, s *source) error {
	resp, _, err := j.visit(ctx, s.Source, s.URL)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return unfetched(s.Source, fmt.Sprint("the answer is HTTP ", resp.StatusCode))
	}
	name := "source.tgz"
	if j.line.Ecosystem == launcher.Python {
		name = s.File()
	}
	short, long := sha256.New(), sha512.New()
	s.archive = filepath.Join(s.work.given, name)
	if err := saveAs(s.archive, io.TeeReader(resp.Body, io.MultiWriter(short, long))); err != nil {
		return unfetched(s.Source, err.Error())
	}
	if sum := fmt.Sprintf("%x", short.Sum(nil)); s.SHA256 != "" && s.SHA256 != sum {
		return fault.New(fault.ExitFailed, "integrity_changed", "%s has the hash %s, and not the one that the line gives", s.Source, sum).Fix("find out why, and then correct the line")
	}
	s.Integrity = "sha512-" + base64.StdEncoding.EncodeToString(long.Sum(nil))
	return nil
}

func unfetched(s launcher.Source, why string) error {
	return fault.New(fault.ExitFailed, "source_unreachable", "can't fetch %s: %s", s, why).Fix("check its address; a token for it can go in ~/.netrc")
}

func saveAs(path string, from io.Reader) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	n, err := io.Copy(f, io.LimitReader(from, maxArchive+1))
	if err == nil && n > maxArchive {
		err = fmt.Errorf("%w than %d MiB", bounded.ErrTooLarge, maxArchive>>20)
	}
	return cmp.Or(err, f.Close())
}

// built finds the one archive that a build left in a folder of its scratch.
func (s *source) built(ending string) (*os.File, error) {
	scratch, err := rooted(s.work.scratch)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	names := scratch.glob("out/*" + ending)
	if len(names) != 1 || !plainWord(filepath.Base(names[0])) || !scratch.isFile(names[0]) {
		return nil, unsafe("build", "left no single archive")
	}
	return scratch.Open(names[0])
}

// take copies a source's archive to where the install can read it. The
// archive is the one that was built, if a build has the ending given.
func (j *job) take(s *source, builtEnding string) (err error) {
	var f *os.File
	if builtEnding != "" {
		f, err = s.built(builtEnding)
	} else {
		f, err = os.Open(s.archive)
	}
	if err != nil {
		return err
	}
	defer f.Close()
	name := filepath.Base(f.Name())
	if j.line.Ecosystem == launcher.NPM {
		name = fmt.Sprintf("source%d.tgz", s.at)
	}
	s.archive = filepath.Join(j.given, name)
	if err := saveAs(s.archive, f); errors.Is(err, bounded.ErrTooLarge) {
		return unsafe("build", "left an archive, and "+err.Error())
	} else if err != nil {
		return unwritable(err)
	}
	return nil
}

// sourceCalled returns the source that gives a package of that name, or nil.
func (j *job) sourceCalled(name string) *source {
	for _, s := range j.sources {
		if s.Name == name {
			return s
		}
	}
	return nil
}
