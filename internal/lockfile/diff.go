package lockfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Changes says, a line each, how the packages and the image of now differ from those of was.
func Changes(was, now Server) []string {
	var lines []string
	if a, b := was.Image.describe(), now.Image.describe(); was.Image == nil && a != b {
		lines = append(lines, "+ image "+b)
	} else if a != b && !was.Image.sharesDigest(now.Image) {
		lines = append(lines, fmt.Sprintf("image %s -> %s", a, b))
	}
	a, b := cmp.Or(was.Install, &Pin{}), cmp.Or(now.Install, &Pin{})
	named := map[string]bool{}
	for i, p := range b.Packages {
		named[p.Name] = true
		switch {
		case i >= len(a.Packages):
			lines = append(lines, "+ "+p.String())
		case a.Packages[i].String() != p.String():
			lines = append(lines, fmt.Sprintf("%s -> %s", a.Packages[i], strings.TrimPrefix(p.String(), a.Packages[i].Name+" ")))
		case a.Packages[i] != p:
			lines = append(lines, p.String()+otherFiles)
		}
	}
	before := map[string]Dependency{}
	for _, d := range a.Tree {
		before[d.Place()] = d
	}
	var rest []string
	for _, d := range b.Tree {
		old, had := before[d.Place()]
		delete(before, d.Place())
		if d.HasInstallScript && !old.HasInstallScript {
			rest = append(rest, d.Place()+" has an install script")
		}
		switch {
		case named[d.Place()]:
		case !had:
			rest = append(rest, "+ "+d.Place()+" "+cmp.Or(d.Version, d.URL))
		case old.Version != d.Version:
			rest = append(rest, fmt.Sprintf("%s %s -> %s", d.Place(), old.Version, d.Version))
		case old.Integrity != d.Integrity:
			rest = append(rest, d.Place()+" "+d.Version+otherFiles)
		}
	}
	for _, d := range before {
		rest = append(rest, "- "+d.Place()+" "+d.Version)
	}
	slices.Sort(rest)
	if was.Install != nil && lines == nil && rest == nil && a.Digest() != b.Digest() {
		rest = []string{"the same packages, for other platforms or another Python"}
	}
	return append(lines, rest...)
}

// Packages returns those that the server's line names.
func (s Server) Packages() []Package { return cmp.Or(s.Install, &Pin{}).Packages }

// Outline is s without the rest of its tree.
func (s Server) Outline() Server {
	return Server{Image: s.Image, Install: &Pin{Packages: s.Packages()}}
}

// Equal reports whether two entries would be written the same.
func (s Server) Equal(other Server) bool {
	a, _ := json.Marshal(s)
	b, _ := json.Marshal(other)
	return bytes.Equal(a, b)
}

// sharesDigest tells one image on two architectures.
func (i *Image) sharesDigest(other *Image) bool {
	return other != nil && slices.ContainsFunc(i.Digests, func(d string) bool { return slices.Contains(other.Digests, d) })
}

const otherFiles = ": the same version, with OTHER CONTENT"

func (i *Image) describe() string {
	if i == nil {
		return "none"
	}
	return fmt.Sprintf("%.19s", i.ID)
}
