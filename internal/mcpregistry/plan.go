package mcpregistry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// Request says how a server is to be used.
type Request struct {
	// Name is the entry's. Kind may be empty.
	Name string
	Kind Kind
	// Grants are a person's flags. They alone can name an inward URL, or an image's host.
	Grants []config.Grant
	// Values are for the server's settings, by Setting.Key.
	Values map[string]string
	// Ask, if set, is asked for each required setting that has no value.
	Ask func(Setting) (string, error)
	// Untrusted holds Values to the same rules as the registry's own.
	Untrusted bool
}

// Setting is a value that the server takes from its user, and that is no secret.
type Setting struct {
	Key         string   `json:"key"`
	Description string   `json:"description,omitempty"`
	Choices     []string `json:"choices,omitempty"`
	Required    bool     `json:"required"`
}

// Secret is a credential that the server declares. No entry holds it until a person says so.
type Secret struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required"`
	// Hosts is empty unless they are known: a registry names none.
	Hosts []string `json:"hosts,omitempty"`

	header, format, query string
}

// Plan is a server as an entry of the config, without its secrets.
type Plan struct {
	Kind     Kind
	Entry    config.Entry
	Secrets  []Secret
	Settings []Setting
	// Notes say what the entry sets, and what was left out of it. They are inert.
	Notes []string

	request Request
	missing []string
}

// Plan builds the entry for a server. Home is the URL of the config's own registry.
func (s *Server) Plan(home string, r Request) (*Plan, error) {
	if err := s.Usable(); err != nil {
		return nil, err
	}
	w, err := s.choose(r.Kind)
	if err != nil {
		return nil, err
	}
	p := &Plan{Kind: w.kind, Entry: config.Entry{Name: r.Name}, request: r}
	if p.Entry.Set(s.Ref(), "registry"); s.Registry != home {
		p.Entry.Set(s.Registry, "registry_url")
	}
	if warning := s.Warning(); warning != "" {
		p.note("%s", warning)
	}
	if w.kind == Remote {
		err = p.addRemote(w.remote)
	} else {
		err = p.addPackage(w)
	}
	if err == nil {
		err = p.checkValues()
	}
	if err != nil {
		return nil, fault.From(err).Within(s.Ref())
	}
	return p, nil
}

// Use puts a declared secret in the entry, to be read from the store. With no hosts it is exposed.
func (p *Plan) Use(s Secret, stored string, hosts []string) {
	p.Entry.Set("keyring:"+stored, "secrets", s.Name, "from")
	if len(hosts) == 0 {
		p.Entry.Set("true", "secrets", s.Name, "expose")
		return
	}
	for _, host := range hosts {
		p.Entry.Set(host, "secrets", s.Name, "hosts")
	}
	for _, key := range [][2]string{{"header", s.header}, {"format", s.format}, {"query", s.query}} {
		if key[1] != "" {
			p.Entry.Set(key[1], "secrets", s.Name, key[0])
		}
	}
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// granted reports whether a person gave a flag with a value that fits.
func (p *Plan) granted(flag string, fits func(string) bool) bool {
	return slices.ContainsFunc(p.request.Grants, func(g config.Grant) bool { return g.Flag == flag && fits(g.Value) })
}

// noteValue shows a value that the summary leaves out, unless it is a person's own.
func (p *Plan) noteValue(what, name, value string) {
	if p.request.Untrusted || len(p.request.Values) == 0 || !p.holdsGiven(value) {
		p.note("sets the %s %s to %q", what, name, value)
	}
}

func (p *Plan) holdsGiven(value string) bool {
	for _, given := range p.request.Values {
		if given != "" && strings.Contains(value, given) {
			return true
		}
	}
	return false
}

func unusable(format string, args ...any) error {
	return fault.New(fault.ExitFailed, "registry_unusable", format, args...).Fix("choose another server, or write its entry by hand")
}
