package lockfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// Pin names all that an install holds. It has nothing of the machine that made
// it: no registry, no credential and no path.
type Pin struct {
	// Packages are those that the line names, in its order.
	Packages []Package `json:"packages"`
	// Python is the oldest version for which the tree is complete, such as 3.12.
	Python string `json:"python,omitempty"`
	// Platform is set if the tree could be resolved for that GOOS/GOARCH alone.
	Platform string `json:"platform,omitempty"`
	// Tree lists every package, for every platform.
	Tree []Dependency `json:"tree,omitempty"`
}

// Package is a package that a line names.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Integrity holds hashes, separated by spaces. A Python release has one for
	// each of its files. A git source has its Commit instead.
	Integrity string `json:"integrity,omitempty"`
	Commit    string `json:"commit,omitempty"`
}

func (p Package) String() string {
	named := strings.TrimSpace(p.Name + " " + p.Version)
	if p.Commit != "" {
		return fmt.Sprintf("%s (commit %.12s)", named, p.Commit)
	}
	return named
}

// Dependency is one package of a tree.
type Dependency struct {
	// Path is its place below node_modules, if that is not its name.
	Path    string `json:"path,omitempty"`
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Marker is the condition under which Python needs it.
	Marker string `json:"marker,omitempty"`
	// URL is set if another package asks for it by that address.
	URL string `json:"url,omitempty"`
	// Source is set if it is made from a git or URL source of the line.
	Source    bool   `json:"source,omitempty"`
	Integrity string `json:"integrity,omitempty"`
	Layout
}

// Layout is what npm needs to place a package without choosing again. The names are npm's.
type Layout struct {
	Dependencies         map[string]string `json:"dependencies,omitempty"`
	OptionalDependencies map[string]string `json:"optionalDependencies,omitempty"`
	PeerDependencies     map[string]string `json:"peerDependencies,omitempty"`
	PeerDependenciesMeta map[string]Peer   `json:"peerDependenciesMeta,omitempty"`
	BundleDependencies   Words             `json:"bundleDependencies,omitempty"`
	Bin                  map[string]string `json:"bin,omitempty"`
	OS                   Words             `json:"os,omitempty"`
	CPU                  Words             `json:"cpu,omitempty"`
	Libc                 Words             `json:"libc,omitempty"`
	Optional             bool              `json:"optional,omitempty"`
	Peer                 bool              `json:"peer,omitempty"`
	InBundle             bool              `json:"inBundle,omitempty"`
	HasInstallScript     bool              `json:"hasInstallScript,omitempty"`
}

// Peer says whether a peer dependency may be missing.
type Peer struct {
	Optional bool `json:"optional,omitempty"`
}

// Words is a list, which a package may give as its only word.
type Words []string

// UnmarshalJSON implements json.Unmarshaler.
func (w *Words) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		data = fmt.Appendf(nil, "[%s]", data)
	case 't', 'f':
		return nil
	}
	return json.Unmarshal(data, (*[]string)(w))
}

// Place tells the entries of one tree apart.
func (d Dependency) Place() string {
	if d.Marker != "" {
		return d.Name + "; " + d.Marker
	}
	return cmp.Or(d.Path, d.Name)
}

// Digest is the same for equal pins.
func (p Pin) Digest() string {
	data, _ := json.Marshal(p)
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

// Image names an image's content.
type Image struct {
	// Name is the config's, without the registry.
	Name string `json:"name"`
	// Digests are a registry's. That of an index holds for every architecture.
	Digests []string `json:"digests,omitempty"`
	// ID names it on one architecture, and is all that a local build has.
	ID string `json:"id"`
}
