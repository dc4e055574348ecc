package tier

import (
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// The statuses of a registry's entry.
const (
	Active     = "active"
	Deprecated = "deprecated"
	Deleted    = "deleted"
)

// Receipt is what a registry said of one version of a server, kept so that a start needs no network.
type Receipt struct {
	Registry string `json:"registry"` // its URL
	Ref      string `json:"ref"`      // NAME@VERSION
	Status   string `json:"status"`
	// Commands are launcher lines, up to and including the package.
	Commands [][]string `json:"commands,omitempty"`
	Images   []string   `json:"images,omitempty"`
	// URLs may have {variables}.
	URLs []string `json:"urls,omitempty"`
}

func (s Store) receiptFile(registry, ref string) string {
	return filepath.Join(s.dir, "receipts", digest(registry, ref)+".json")
}

// Receipt returns nil if that registry has never been asked for that version.
func (s Store) Receipt(registry, ref string) (*Receipt, error) {
	var r Receipt
	if found, err := load(s.receiptFile(registry, ref), &r); !found || r.Registry != registry || r.Ref != ref {
		return nil, err
	}
	return &r, nil
}

// Keep stores a receipt, in place of an earlier one.
func (s Store) Keep(r Receipt) error {
	if old, _ := s.Receipt(r.Registry, r.Ref); old != nil && reflect.DeepEqual(*old, r) {
		return nil
	}
	if err := save(s.receiptFile(r.Registry, r.Ref), r); err != nil {
		return err
	}
	return s.changed()
}

// Describes reports whether m runs the very package, image or URL that the registry gave.
func (r *Receipt) Describes(m *manifest.Manifest) bool {
	switch {
	case m.Dev: // the project's own code of that name runs in the package's place
		return false
	case m.Remote != nil:
		return slices.ContainsFunc(r.URLs, func(template string) bool { return fits(template, m.Remote.URL) })
	case m.Image != "":
		return len(m.Command) == 0 && slices.Contains(r.Images, m.Image) && !Launches(m.Container.Args)
	}
	return slices.ContainsFunc(r.Commands, func(line []string) bool {
		return len(line) > 0 && len(m.Command) >= len(line) && slices.Equal(m.Command[:len(line)], line)
	})
}

// Launches reports whether an image's arguments are a launcher's line. Unless the
// image has an entry point, Bulkhead installs and runs what such a line names.
func Launches(args []string) bool {
	line, err := launcher.Parse(args)
	return line != nil || err != nil
}

// fits reports whether a URL is a template with one word for each variable. A
// template that leaves its domain open fits nothing, as it could lead to anyone.
func fits(template, address string) bool {
	if !strings.Contains(template, "{") {
		return template == address
	}
	_, rest, _ := strings.Cut(template, "://")
	authority, _, _ := strings.Cut(rest, "/")
	host, _, _ := strings.Cut(authority, ":")
	if last := strings.LastIndex(host, "}"); last >= 0 {
		_, domain, _ := strings.Cut(host[last:], ".")
		if _, err := publicsuffix.EffectiveTLDPlusOne(strings.ToLower(domain)); err != nil {
			return false
		}
	}
	literals := regexp.MustCompile(`\{[^{}]*\}`).Split(template, -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	matched, _ := regexp.MatchString("^"+strings.Join(literals, `[\w~-][\w.~-]*`)+"$", address)
	return matched
}
