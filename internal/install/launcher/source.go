package launcher

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Source is a git repository or a file at a URL. The zero value is none.
type Source struct {
	// URL is http or https, and has no user or password. Its query may be a token.
	URL string
	Git bool
	// Ref is a branch, tag or commit, or empty for the default branch.
	Ref string
	// Folder is the package's place inside the source.
	Folder string
	// SHA256 is the hash, in hex, that the line gives for a file.
	SHA256 string
	// User and Password are those that the line put in the URL.
	User, Password string
}

// name is the address alone, which no package of a registry can be called.
func (s Source) name() string {
	address, _, _ := strings.Cut(s.URL, "?")
	if s.Git {
		return "git+" + address
	}
	return address
}

// String tells sources apart, and holds nothing that may be a credential.
func (s Source) String() string {
	spelled := s.name()
	if _, query, ok := strings.Cut(s.URL, "?"); ok {
		spelled += fmt.Sprintf("?%.6x", sha256.Sum256([]byte(query)))
	}
	if mark := s.Ref + s.SHA256; mark != "" {
		spelled += "#" + mark
	}
	if s.Folder != "" {
		spelled += "::" + s.Folder
	}
	return spelled
}

// File is the last part of the address.
func (s Source) File() string {
	file, _ := url.PathUnescape(path.Base(s.name()))
	return file
}

// parseSource reports false if spec is not meant as a git or URL source.
func parseSource(e Ecosystem, spec string) (Package, bool, error) {
	var p Package
	address := strings.TrimSpace(spec)
	// The name that the line gives a source is dropped: the source says what it is.
	if at := strings.Index(address[min(1, len(address)):], "@") + 1; at > 0 && !strings.Contains(address[:at], ":") && address[:at] != "git" {
		name := strings.TrimSpace(address[:at])
		named, ok := parseNPM(name)
		if e == Python {
			named, ok = parsePython(name)
		}
		if ok {
			p.Extras, address = named.Extras, strings.TrimSpace(address[at+1:])
		}
	}
	if e == NPM {
		address = expandShorthand(address)
	}
	address, git := strings.CutPrefix(address, "git+")
	if strings.HasPrefix(address, "ssh://") || strings.HasPrefix(address, "git://") || strings.HasPrefix(address, "git@") {
		return p, true, refuse("%s is a git source that is not reached over HTTPS", shown(spec)).
			Fix("write it as git+https://HOST/PATH; a token for it can go in ~/.netrc")
	}
	if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		return p, false, nil
	}
	if len(spec) > 4*maxSpec {
		return p, true, refuse("%s is longer than %d bytes", shown(spec), 4*maxSpec).Fix("give a shorter address; a token for it can go in ~/.netrc")
	}
	s, ok := readSource(e, address, git)
	if !ok {
		return p, true, refuse("%s is not a source that can be installed", shown(spec)).
			Fix("give a git repository with an optional branch, tag or commit, or the URL of an archive")
	}
	p.Name, p.Source = s.name(), s
	return p, true, nil
}

// expandShorthand spells out npm's github:owner/repo and its like.
func expandShorthand(spec string) string {
	service, rest, named := strings.Cut(spec, ":")
	if !named || strings.Contains(service, "#") {
		service, rest = "github", spec
	}
	host := map[string]string{"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org", "gist": "gist.github.com"}[service]
	repository, ref, _ := strings.Cut(rest, "#")
	parts := strings.Split(repository, "/")
	if host == "" || !named && (len(parts) != 2 || isFileName(repository, NPM)) || slices.ContainsFunc(parts, func(part string) bool { return !isName(part, "_") }) {
		return spec
	}
	return "git+https://" + host + "/" + strings.TrimSuffix(repository, ".git") + ".git#" + ref
}

func readSource(e Ecosystem, address string, git bool) (Source, bool) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || strings.ContainsAny(address, " \\") {
		return Source{}, false
	}
	s := Source{Git: git, User: u.User.Username()}
	s.Password, _ = u.User.Password()
	mark := u.Fragment
	u.User, u.Fragment, u.Host = nil, "", strings.ToLower(u.Host)
	// npm takes the page of a repository on these hosts for the repository.
	hosted := slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org"}, u.Host) && strings.Count(strings.Trim(u.Path, "/"), "/") == 1
	s.Git = git || hosted || strings.HasSuffix(u.Path, ".git")
	if e == NPM && s.Git {
		s.Ref, s.Folder, _ = strings.Cut(strings.TrimPrefix(mark, "path:"), "::path:")
		if strings.HasPrefix(mark, "path:") {
			s.Ref, s.Folder = "", s.Ref
		}
	} else if e == Python {
		marks, err := url.ParseQuery(mark)
		s.Folder, s.SHA256 = marks.Get("subdirectory"), strings.ToLower(marks.Get("sha256"))
		for key := range marks {
			if err != nil || !slices.Contains([]string{"subdirectory", "sha256", "egg"}, key) {
				return s, false
			}
		}
		if s.Git {
			u.Path, s.Ref, _ = strings.Cut(u.Path, "@")
			u.RawPath = ""
		}
	}
	s.URL, s.Folder = u.String(), strings.Trim(s.Folder, "/")
	plain := func(word string) bool {
		return word == "" || only(word[:1], "_") && only(word, "._-/+@") && !strings.Contains(word, "..")
	}
	if s.Git {
		return s, plain(s.Ref) && plain(s.Folder) && u.RawQuery == "" && s.SHA256 == ""
	}
	return s, plain(s.Folder) && only(s.SHA256, "") && (e == NPM || plain(s.File()) && !strings.Contains(s.File(), "/") && isArchive(s.File()))
}

func isArchive(file string) bool {
	return slices.ContainsFunc([]string{".whl", ".zip", ".tar.gz", ".tgz"}, func(ending string) bool { return strings.HasSuffix(file, ending) })
}
