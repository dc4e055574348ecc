package launcher

import (
	"slices"
	"strings"
)

// maxSpec is above npm's own limit on a name, which is 214.
const maxSpec = 512

// Package is a package of a registry, or a source.
type Package struct {
	// Name is a source's address, so that none passes for a package of a registry.
	Name   string
	Source Source
	// Extras are Python's, without the brackets.
	Extras string
	// Version is a version, range or tag for npm, and a specifier such as ==1.2
	// for Python. It is empty for the latest.
	Version string
}

// Spec spells the package as its installer takes it.
func (p Package) Spec(e Ecosystem) string {
	switch {
	case p.Source.URL != "" && p.Extras != "":
		return p.Source.String() + "[" + p.Extras + "]"
	case p.Source.URL != "":
		return p.Source.String()
	case e == NPM && p.Version != "":
		return p.Name + "@" + p.Version
	case p.Extras != "":
		return p.Name + "[" + p.Extras + "]" + p.Version
	}
	return p.Name + p.Version
}

// Exact reports whether the line leaves no choice of version.
func (p Package) Exact(e Ecosystem) bool {
	switch v := p.Version; {
	case p.Source.URL != "":
		return !p.Source.Git || len(p.Source.Ref) >= 40 && strings.Trim(p.Source.Ref, "0123456789abcdef") == ""
	case e == Python:
		return strings.HasPrefix(v, "==") && !strings.ContainsAny(v, "*,")
	default:
		core, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimLeft(v, "=v"), "+", "-"), "-")
		numbers := strings.Split(core, ".")
		return len(numbers) == 3 && !slices.Contains(numbers, "") && strings.Trim(core, "0123456789.") == "" && !strings.ContainsAny(v, " |")
	}
}

func parsePackage(e Ecosystem, spec string) (Package, error) {
	if p, isSource, err := parseSource(e, spec); isSource {
		return p, err
	}
	if len(spec) > maxSpec {
		return Package{}, refuse("%s is longer than %d bytes", shown(spec), maxSpec).Fix("give a package's name with an optional version")
	}
	parse := parseNPM
	if e == Python {
		parse = parsePython
	}
	p, ok := parse(spec)
	source := sourceOf(spec)
	switch {
	case ok && !isFileName(p.Name, e) && !isFileName(p.Version, e):
		return p, nil
	case source != "":
		return Package{}, refuse("%s is %s, and only packages of a registry, git repositories and archives at a URL can be installed", shown(spec), source).
			Fix("fetch and build it yourself, then name its program or script")
	}
	return Package{}, refuse("%s is not a package's name with an optional version", shown(spec)).Fix("check its spelling")
}

// sourceOf says what a spec is, if not a package of a registry.
func sourceOf(spec string) string {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(spec, part) })
	}
	switch {
	case has("git+", "git:", "git@", "github:", "gitlab:", "bitbucket:", "gist:"):
		return "a git source of an unknown form"
	case has("file:", `\`), strings.IndexAny(spec, "./~") == 0, isFileName(spec, Python) && !has("://"):
		return "a local path"
	case has("://"):
		return "a URL that is not HTTP"
	case has("npm:", "jsr:", "catalog:", "workspace:"):
		return "an alias"
	case has("/") && !strings.HasPrefix(spec, "@"):
		return "a local path"
	}
	return ""
}

// isFileName reports whether the installer would take s for a file.
func isFileName(s string, e Ecosystem) bool {
	endings := []string{".tgz", ".tar", ".tar.gz"}
	if e == Python {
		endings = append(endings, ".whl", ".zip", ".tar.bz2", ".tar.xz", ".tar.zst", ".py")
	}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(s), ending) })
}

func parseNPM(spec string) (Package, bool) {
	scope := ""
	if rest, scoped := strings.CutPrefix(spec, "@"); scoped {
		if scope, spec, _ = strings.Cut(rest, "/"); !isName(scope, "_") {
			return Package{}, false
		}
		scope = "@" + scope + "/"
	}
	name, version, _ := strings.Cut(spec, "@")
	if version = strings.TrimSpace(version); version == "latest" {
		version = ""
	}
	return Package{Name: scope + name, Version: version}, isName(name, "_") && only(version, "._-+^~<>=|* ") && !strings.HasPrefix(version, ".")
}

// isName allows letters, digits and ._-, and first a letter, a digit or one of leading.
func isName(s, leading string) bool { return s != "" && only(s[:1], leading) && only(s, "._-") }

func only(s, punctuation string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && !strings.ContainsRune(punctuation, r)
	})
}
