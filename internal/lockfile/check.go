package lockfile

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
)

// Check refuses an entry that leaves content open, or whose words could mean
// more than a name to the installer that is handed them.
func (s Server) Check() error {
	if s.Requested == "" {
		return errors.New("it doesn't say what was requested")
	}
	if img := s.Image; img != nil && (!isDigest(img.ID) || slices.ContainsFunc(img.Digests, func(d string) bool { return !isDigest(d) })) {
		return errors.New("its image has a malformed id or digest")
	}
	if s.Install == nil {
		return nil
	}
	p := s.Install
	if len(p.Packages) == 0 || len(p.Tree) == 0 || !only(p.Python, ".") || !only(p.Platform, "/") {
		return errors.New("its install is incomplete")
	}
	for _, pkg := range p.Packages {
		if !isPath(pkg.Name) || !isVersion(pkg.Version) || !isHashes(pkg.Integrity) && !IsCommit(pkg.Commit) || pkg.Commit != "" && !IsCommit(pkg.Commit) {
			return flawed(pkg.Name, "lacks a plain name, version, or hash or commit")
		}
	}
	placed := map[string]bool{}
	for _, d := range p.Tree {
		if err := d.check(); err != nil {
			return err
		}
		if placed[d.Place()] {
			return flawed(d.Name, "is listed twice in one place, as when both sides of a merge conflict are kept")
		}
		placed[d.Place()] = true
	}
	return nil
}

func (d Dependency) check() error {
	switch u, err := url.Parse(d.URL); {
	case !isPath(d.Name), d.Path != "" && !isPath(d.Path), !isVersion(d.Version) && (d.URL == "" || d.Version != ""):
		return flawed(d.Name, "lacks a plain name, path or version")
	case !only(d.Marker, ` _.*+'"<>=!~()-`) || strings.Contains(d.Marker, " -"):
		return flawed(d.Name, "has a malformed marker")
	case d.URL != "" && (err != nil || u.Scheme != "https" && u.Scheme != "http" || u.User != nil || !only(d.URL, "-._~:/@%+?&=#,")):
		return flawed(d.Name, "comes from an address that is not a plain URL without credentials")
	case !isHashes(d.Integrity) && (d.Integrity != "" || !d.Source && !d.InBundle):
		return flawed(d.Name, "has no hash of its content")
	}
	return nil
}

func flawed(name, why string) error {
	return fmt.Errorf("the package %s %s", text.Line(text.Shell(text.Cut(name, 80))), why)
}

// IsCommit reports whether s is the whole name of a git commit.
func IsCommit(s string) bool { return (len(s) == 40 || len(s) == 64) && isHex(s) }

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }

func isDigest(s string) bool {
	sum, ok := strings.CutPrefix(s, "sha256:")
	return ok && len(sum) == 64 && isHex(sum)
}

func isVersion(s string) bool { return s != "" && only(s[:1], "") && only(s, ".+-_!") }

func isHashes(s string) bool {
	for hash := range strings.SplitSeq(s, " ") {
		if len(hash) < 30 || !strings.HasPrefix(hash, "sha") || !only(hash, "-:+/=") {
			return false
		}
	}
	return true
}

func isPath(s string) bool {
	for part := range strings.SplitSeq(s, "/") {
		if part == "" || part[0] == '.' || !only(part, "@._-~") {
			return false
		}
	}
	return s[0] != '-'
}

func only(s, punctuation string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && !strings.ContainsRune(punctuation, r)
	})
}
