package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// draft is a manifest being compiled, from a file's entry and then from flags.
type draft struct {
	manifest.Manifest
	caller  Caller
	base    string // the folder that relative paths start from
	inFile  bool
	foreign bool // the file is a client's

	program    string
	args       []string
	secrets    map[string]*manifest.Secret
	remote     manifest.Remote
	remoteHost string
	disabled   bool
	claim      claim
	filledIn   []string // the variables whose values a client's file took

	given  map[string]place // by path, parents included
	scoped map[scope][]string
	faulty map[string]bool
	listed map[listing]bool

	problems problems
	// situational holds the faults of where and how Bulkhead was started. They
	// stop this server, and leave the file valid.
	situational problems
}

// place is where a key was set: a line of the file, or a flag.
type place struct {
	line  int
	label string
}

type listing struct {
	list  *[]string
	value string
}

// situationalError marks a fault that goes in draft.situational.
type situationalError struct{ error }

func newDraft(caller Caller, name string) *draft {
	return &draft{
		Manifest: manifest.Manifest{Name: name, Isolation: manifest.Auto, Dir: caller.Dir, InheritDefaults: true, Subprocess: true,
			Network: manifest.Network{Learning: caller.learning}},
		caller:  caller,
		secrets: map[string]*manifest.Secret{},
		given:   map[string]place{},
		scoped:  map[scope][]string{},
		faulty:  map[string]bool{},
		listed:  map[listing]bool{},
	}
}

func (d *draft) path(s string) (string, error) {
	d.noteTenantPath(s, d.base)
	return d.caller.path(s, d.base)
}

// argumentBase is the folder that a relative path among the server's own arguments starts from.
func (d *draft) argumentBase() string {
	if d.Origin.File != "" && !d.foreign {
		return filepath.Dir(d.Origin.File)
	}
	return d.Dir
}

func (d *draft) addTo(list *[]string, value string, err error) error {
	if l := (listing{list, value}); err == nil && !d.listed[l] {
		d.listed[l], *list = true, append(*list, value)
	}
	return err
}

func (d *draft) has(path string) bool { return d.given[path] != place{} }

// set applies one value. A bad value still counts as given, so that it is reported once.
func (d *draft) set(path []string, value string, at place) {
	s, name := lookUp(path)
	joined := strings.Join(path, ".")
	if !d.has(joined) {
		d.scoped[s.value.scope] = append(d.scoped[s.value.scope], joined)
	}
	d.note(path, at)
	var err error
	if strings.ContainsRune(value, 0) {
		err = errors.New("holds a NUL character")
	} else {
		err = s.value.set(d, name, value)
	}
	d.fail(path, at, err)
}

func (d *draft) note(path []string, at place) {
	for i := range path {
		if joined := strings.Join(path[:i+1], "."); !d.has(joined) || at.line == 0 {
			d.given[joined] = at
		}
	}
}

func (d *draft) fail(path []string, at place, err error) {
	if err == nil {
		return
	}
	for i := range path {
		d.faulty[strings.Join(path[:i+1], ".")] = true
	}
	if _, ok := errors.AsType[situationalError](err); ok {
		d.situational.add(at.line, "%s: %s", at.label, oneLine(err))
	} else {
		d.problems.add(at.line, "%s: %s", at.label, oneLine(err))
	}
}

// refuse reports a fault at the place where a key was set.
func (d *draft) refuse(path, format string, args ...any) {
	d.problems.add(d.given[path].line, "%s: %s", d.given[path].label, fmt.Sprintf(format, args...))
}

// clash reports that two keys contradict each other: at the first, unless a flag set the second.
func (d *draft) clash(first, second, format string, args ...any) {
	if !d.has(first) || d.has(second) && d.given[second].line == 0 {
		first = second
	}
	d.refuse(first, format, args...)
}

// compile adds flags, and returns the manifest or all its faults.
func (d *draft) compile(grants []Grant) (*manifest.Manifest, error) {
	d.apply(grants)
	d.finish()
	if err := slices.Concat(d.problems, d.situational).err(d.Origin.File); err != nil {
		return nil, err
	}
	m := d.Manifest
	d.applyCatalog(&m)
	return &m, nil
}

// compileUnderPolicy is all that is left to do for a server without a tier.
func (d *draft) compileUnderPolicy(grants []Grant) (*manifest.Manifest, error) {
	m, err := d.compile(grants)
	if err != nil {
		return nil, err
	}
	return d.caller.underPolicy(m, grants)
}

// apply adds flags to what the file said.
func (d *draft) apply(grants []Grant) {
	cs, ps := changes(grants)
	d.problems = append(d.problems, ps...)
	d.applyChanges(cs)
}

func (d *draft) applyChanges(cs []change) {
	d.base, d.inFile = d.caller.Dir, false
	for _, c := range cs {
		d.set(c.path, c.value, place{label: "--" + c.flag})
	}
}

// finish fills the defaults, and checks the keys against each other.
func (d *draft) finish() {
	d.translateDocker()
	d.translateRemote()
	d.finishKind()
	d.finishKubernetes()
	d.finishTrust()
	d.finishTools()
	brokered := ""
	for _, name := range slices.Sorted(maps.Keys(d.secrets)) {
		if d.Secrets == nil {
			d.Secrets = map[string]manifest.Secret{}
		}
		if d.Secrets[name] = d.finishSecret(name); !d.Secrets[name].Expose {
			brokered = name
		}
	}
	d.checkMentions()
	d.Origin.StatesMode = d.has("network.mode")
	switch n := &d.Network; {
	case n.Mode == "" && (len(n.Allow) > 0 || brokered != "" || d.Remote != nil):
		n.Mode = manifest.Allowlist
	case n.Mode == "":
		n.Mode = manifest.None
	case n.Mode != manifest.None:
	case len(n.Allow) > 0:
		d.clash("network.mode", "network.allow", "the network mode is none, yet there is an allow rule; remove one of the two")
	case brokered != "":
		d.clash("network.mode", "secrets."+brokered, "the network mode is none, yet secret %s is brokered; remove one of the two", brokered)
	case d.Remote != nil:
		d.refuse("network.mode", "the network mode is none, yet the server is remote; remove one of the two")
	}
	if len(d.problems) > 0 {
		return
	}
	// What is left for the rules to find is in how a secret's hosts fit the rest.
	for _, name := range slices.Sorted(maps.Keys(d.Secrets)) {
		alone := manifest.Manifest{Network: d.Network, Secrets: map[string]manifest.Secret{name: d.Secrets[name]}}
		if err := rule.Check(&alone); err != nil {
			d.refuse("secrets."+name, "%s", oneLine(err))
		}
	}
}
