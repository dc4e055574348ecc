package mcpregistry

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// Kind is a kind of way to use a server.
type Kind string

// The kinds.
const (
	NPM    Kind = "npm"
	PyPI   Kind = "pypi"
	OCI    Kind = "oci"
	Remote Kind = "remote"
)

// Kinds lists them, the preferred first.
func Kinds() []Kind { return []Kind{NPM, PyPI, OCI, Remote} }

// way is one package or URL of a server, checked.
type way struct {
	kind    Kind
	command []string // the launcher's whole part of the line
	image   string
	pkg     listedPackage
	remote  transport
}

// ways returns those that can be used, and why each of the others can't.
func (s *Server) ways() (usable []way, refused []string) {
	for _, p := range s.packages {
		if w, err := packageWay(p); err != nil {
			refused = append(refused, fmt.Sprintf("the %s package %s: %v", quote(p.RegistryType), quote(p.Identifier), err))
		} else {
			usable = append(usable, w)
		}
	}
	for _, r := range s.remotes {
		switch isWeb := strings.HasPrefix(r.URL, "https://") || strings.HasPrefix(r.URL, "http://"); {
		case r.Type != "streamable-http" && r.Type != "sse":
			refused = append(refused, fmt.Sprintf("the URL %s: its transport %s is unknown", quote(r.URL), quote(r.Type)))
		case len(r.Headers) > maxInputs:
			refused = append(refused, fmt.Sprintf("the URL %s: it has more than %d headers", quote(r.URL), maxInputs))
		case !isWeb || Literal(r.URL) != nil:
			refused = append(refused, fmt.Sprintf("the URL %s: it is not a plain http or https URL", quote(r.URL)))
		default:
			usable = append(usable, way{kind: Remote, remote: r})
		}
	}
	return usable, refused
}

// Offers lists the kinds in which the server can be used.
func (s *Server) Offers() []Kind {
	usable, _ := s.ways()
	return slices.DeleteFunc(Kinds(), func(k Kind) bool { return !slices.ContainsFunc(usable, func(w way) bool { return w.kind == k }) })
}

// Receipt is what a start needs to know of the server.
func (s *Server) Receipt() tier.Receipt {
	r := tier.Receipt{Registry: s.Registry, Ref: s.Ref(), Status: s.Status}
	usable, _ := s.ways()
	for _, w := range usable {
		switch w.kind {
		case Remote:
			r.URLs = append(r.URLs, w.remote.URL)
		case OCI:
			r.Images = append(r.Images, w.image)
		default:
			r.Commands = append(r.Commands, w.command)
		}
	}
	return r
}

// choose takes the first way of a kind, or of the preferred kind if that is empty.
func (s *Server) choose(kind Kind) (way, error) {
	usable, refused := s.ways()
	for _, k := range Kinds() {
		if i := slices.IndexFunc(usable, func(w way) bool { return w.kind == k }); i >= 0 && (kind == "" || kind == k) {
			return usable[i], nil
		}
	}
	what := "package or URL"
	if kind != "" {
		what = string(kind) + " " + what
	}
	reason := strings.Join(append([]string{s.Ref() + " has no " + what + " that can be used"}, refused[:min(len(refused), 8)]...), "\n  ")
	if len(usable) > 0 {
		return way{}, fault.New(fault.ExitFailed, "registry_unusable", "%s", reason).Fix("it can be used as: %s", strings.Trim(fmt.Sprint(s.Offers()), "[]"))
	}
	return way{}, fault.New(fault.ExitFailed, "registry_unusable", "%s", reason).Fix("choose another server")
}

func packageWay(p listedPackage) (way, error) {
	w := way{kind: Kind(p.RegistryType), pkg: p}
	switch {
	case w.kind != NPM && w.kind != PyPI && w.kind != OCI:
		return w, errors.New("only npm, pypi and oci packages can be run")
	case p.Transport.Type != "stdio":
		return w, fmt.Errorf("its transport is %s, and only stdio is taken from a registry", quote(p.Transport.Type))
	case p.FileSHA256 != "":
		return w, errors.New("it has a fileSha256, which must be checked, and Bulkhead can't check it")
	case p.Identifier == "mcp-remote":
		return w, errors.New("it only leads to the URL in its arguments, which belongs under remotes")
	case len(p.PackageArguments)+len(p.EnvironmentVariables) > maxInputs:
		return w, fmt.Errorf("it has more than %d arguments and variables", maxInputs)
	}
	// The same name at the usual place would be somebody else's package.
	if base := strings.TrimSuffix(p.RegistryBaseURL, "/"); base != "" && !isUsualPlace(w.kind, base) && (w.kind != OCI || !strings.HasPrefix("https://"+p.Identifier, base+"/")) {
		return w, fmt.Errorf("it is at %s, and a registry's entry can't choose where packages come from", quote(base))
	}
	var err error
	if w.kind == OCI {
		w.image, err = imageOf(p)
	} else {
		w.command, err = commandOf(w.kind, p)
	}
	return w, err
}

// commandOf builds a launcher's line, and checks that it reads back as that one release.
func commandOf(kind Kind, p listedPackage) ([]string, error) {
	command, ecosystem := []string{"uvx", p.Identifier + "@" + p.Version}, launcher.Python
	want := launcher.Package{Name: p.Identifier, Version: "==" + p.Version}
	if kind == NPM {
		command, ecosystem, want.Version = []string{"npx", "-y", command[1]}, launcher.NPM, p.Version
	}
	// A publisher can move a tag or a range.
	if !isVersion(p.Version) || p.Version[0] > '9' || !want.Exact(ecosystem) {
		return nil, fmt.Errorf("its version %s is not one exact release", quote(p.Version))
	}
	if line, _ := launcher.Parse(command); line == nil || !line.Guess || len(line.Args) > 0 || !slices.Equal(line.Packages, []launcher.Package{want}) {
		return nil, errors.New("its identifier is not a package's name alone")
	}
	return command, nil
}

// imageOf spells an image with its host, so that Podman's list of registries has no say.
func imageOf(p listedPackage) (string, error) {
	ref := p.Identifier
	if image.Repository(ref) == ref {
		if !isVersion(p.Version) {
			return "", errors.New("it has no tag or digest")
		}
		ref += ":" + p.Version
	}
	if host, _, nested := strings.Cut(ref, "/"); !nested || !strings.ContainsAny(host, ".:") && host != "localhost" {
		ref = "docker.io/" + ref
	}
	_, path, _ := strings.Cut(ref, "/")
	if image.CheckRef(p.Identifier) != nil || image.CheckRef(ref) != nil || image.IsBaked(path) {
		return "", errors.New("its identifier is not an image's name")
	}
	return ref, nil
}

// isPublicImage reports whether an image is at one of the hosts that the official registry takes.
// An engine pulls it, so no other host could be screened.
func isPublicImage(ref string) bool {
	host, _, _ := strings.Cut(ref, "/")
	return slices.Contains([]string{"docker.io", "ghcr.io", "quay.io", "mcr.microsoft.com"}, host) ||
		strings.HasSuffix(host, ".pkg.dev") || strings.HasSuffix(host, ".azurecr.io")
}

// isUsualPlace reports whether a URL stands for the public registry of a kind. It is never fetched.
func isUsualPlace(kind Kind, base string) bool {
	host, secure := strings.CutPrefix(base, "https://")
	if _, domain, _ := strings.Cut(host, "."); kind == NPM && !strings.ContainsAny(host, "/?#@\\") {
		host = domain
	}
	return secure && host == map[Kind]string{NPM: "npmjs.org", PyPI: "pypi.org", OCI: "docker.io"}[kind]
}
