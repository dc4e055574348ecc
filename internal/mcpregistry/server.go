// Package mcpregistry reads the MCP Registry, or a private one with the same
// API, and turns one of its servers into an entry of the config.
//
// All that a registry says is untrusted. It can name a package or a URL, the
// server's own arguments and its own variables, and nothing else.
package mcpregistry

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"unicode"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// The limits on one server, each above the official registry's own.
const (
	maxServerSize = 256 << 10
	maxValue      = 4096
	maxInputs     = 256 // arguments and variables of one package, or headers of one URL
	maxProse      = 300
)

// Server is one version of a server, as a registry lists it. Its name and
// version are checked, and its prose is inert and on one line.
type Server struct {
	// Registry is the URL of the registry that lists it.
	Registry      string
	Name, Version string
	Description   string
	Repository    string
	// Status is active, deprecated, deleted, or a word that this version doesn't know.
	Status, StatusMessage string

	packages []listedPackage
	remotes  []transport
}

type listedPackage struct {
	RegistryType, RegistryBaseURL string
	Identifier, Version           string
	FileSHA256                    string
	Transport                     transport
	RuntimeArguments              []json.RawMessage
	PackageArguments              []input
	EnvironmentVariables          []input
}

type transport struct {
	Type, URL string
	Headers   []input
	Variables map[string]input
}

// input is an argument, a variable, a header, or a {variable} in one of those.
type input struct {
	Type, Name, ValueHint string
	Description, Format   string
	Value, Default        *string
	Choices               []string
	IsRequired, IsSecret  bool
	Variables             map[string]input
}

// response is the API's ServerResponse. The publisher's own _meta, inside server, has no say.
type response struct {
	Server struct {
		Name, Version, Description string
		Repository                 struct{ URL string }
		Packages                   []listedPackage
		Remotes                    []transport
	}
	Meta struct {
		Official struct{ Status, StatusMessage string } `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

func parseServer(registry string, data []byte) (*Server, error) {
	var r response
	if len(data) > maxServerSize {
		return nil, errors.New("it is larger than 256 KiB")
	}
	if json.Unmarshal(data, &r) != nil {
		return nil, errors.New("it doesn't follow the registry's schema")
	}
	s, official := r.Server, r.Meta.Official
	if !config.IsRegistryName(s.Name) || !isVersion(s.Version) || s.Version == "latest" {
		return nil, errors.New("it has no valid name and version")
	}
	return &Server{
		Registry: registry, Name: s.Name, Version: s.Version, Description: prose(s.Description), Repository: prose(s.Repository.URL),
		// The generic API leaves the status out, and then lists only what is in use.
		Status: prose(cmp.Or(official.Status, tier.Active)), StatusMessage: prose(official.StatusMessage),
		packages: s.Packages, remotes: s.Remotes,
	}, nil
}

// Ref is NAME@VERSION.
func (s *Server) Ref() string { return s.Name + "@" + s.Version }

// Usable refuses a server that was deleted.
func (s *Server) Usable() error {
	if s.Status != tier.Deleted {
		return nil
	}
	return fault.New(fault.ExitFailed, "registry_deleted", "%s was deleted from the registry%s", s.Ref(), s.because()).Fix("choose another server")
}

// Warning is empty for a server that is active.
func (s *Server) Warning() string {
	if s.Status == tier.Active {
		return ""
	}
	return s.Ref() + " is " + s.Status + " in the registry" + s.because()
}

func (s *Server) because() string {
	if s.StatusMessage == "" {
		return ""
	}
	return ": " + s.StatusMessage
}

// ParseRef reads NAME or NAME@VERSION. Nothing that could be a command, a package or a URL passes.
func ParseRef(ref string) (name, version string, err error) {
	name, version, pinned := strings.Cut(ref, "@")
	if !config.IsRegistryName(name) || pinned && !isVersion(version) {
		return "", "", fault.Usage("%s is not a server's name in a registry", quote(ref)).Fix("write it as in io.github.acme/weather, with an optional @VERSION")
	}
	return name, cmp.Or(version, "latest"), nil
}

func isVersion(s string) bool { return len(s) <= 255 && isWord(s, "._+-!") }

// isWord allows letters and digits, and punctuation after the first of them.
func isWord(s, punctuation string) bool {
	for i, r := range s {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && (i == 0 || !strings.ContainsRune(punctuation, r)) {
			return false
		}
	}
	return s != ""
}

func prose(s string) string {
	return text.Line(text.Cut(strings.Join(strings.Fields(s), " "), maxProse))
}

func quote(s string) string { return `"` + text.Line(text.Cut(s, 100)) + `"` }
