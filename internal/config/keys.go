package config

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// key is one setting of a server. The config file and the flags both go through set.
type key struct {
	path  string // * stands for a name of the user's
	shape shape
	scope scope
	set   setter
}

// setter takes one value. name is what * stood for.
type setter func(d *draft, name, value string) error

type shape int

const (
	one   shape = iota
	many        // a list, or one value for a list of one
	words       // a list only
	tree        // anything, as JSON
)

// scope says which servers a key applies to.
type scope int

const (
	both scope = iota
	local
	remote
)

// into makes a setter that parses a value and stores it.
func into[T any](field func(*draft) *T, parse func(string) (T, error)) setter {
	return func(d *draft, _, value string) (err error) {
		*field(d), err = parse(value)
		return err
	}
}

// onto makes a setter that checks a value and adds it to a list, once.
func onto(field func(*draft) *[]string, check func(string) error) setter {
	return func(d *draft, _, value string) error { return d.addTo(field(d), value, check(value)) }
}

func ontoPaths(field func(*draft) *[]string) setter {
	return func(d *draft, _, value string) error {
		path, err := d.path(value)
		return d.addTo(field(d), path, err)
	}
}

func counting(most int) func(string) (int, error) {
	return func(s string) (int, error) { return parseCount(s, most) }
}

var keys = sync.OnceValue(func() []key {
	return slices.Concat([]key{
		{"command", one, local, (*draft).setCommand},
		{"args", words, local, (*draft).addArg},
		{"builtin", one, local, into(func(d *draft) *string { return &d.Builtin }, func(s string) (string, error) { return parseChoice(s, manifest.BuiltinCode) })},
		{"disabled", one, both, into(func(d *draft) *bool { return &d.disabled }, parseBool)},
		{"isolation", one, local, into(func(d *draft) *manifest.Isolation { return &d.Isolation }, parseIsolation)},
		{"image", one, local, into(func(d *draft) *string { return &d.Image }, parseImage)},
		{"filesystem.read", many, local, ontoPaths(func(d *draft) *[]string { return &d.Filesystem.Read })},
		{"filesystem.write", many, local, ontoPaths(func(d *draft) *[]string { return &d.Filesystem.Write })},
		{"env.*", one, local, (*draft).setEnv},
		{"pass_env", many, local, onto(func(d *draft) *[]string { return &d.PassEnv }, checkVariable)},
		{"inherit_defaults", one, local, into(func(d *draft) *bool { return &d.InheritDefaults }, parseBool)},
		{"network.mode", one, both, into(func(d *draft) *manifest.Mode { return &d.Network.Mode }, parseMode)},
		{"network.allow", many, both, onto(func(d *draft) *[]string { return &d.Network.Allow }, checks(rule.Parse))},
		{"network.deny", many, both, onto(func(d *draft) *[]string { return &d.Network.Deny }, checks(rule.ParseDeny))},
		{"network.private", many, both, onto(func(d *draft) *[]string { return &d.Network.Private }, rule.CheckPrivate)},
		{"network.ca", one, both, func(d *draft, _, value string) (err error) { d.Network.CA, err = d.path(value); return err }},
		{"limits.memory", one, local, into(func(d *draft) *int64 { return &d.Limits.Memory }, parseSize)},
		{"limits.cpu", one, local, into(func(d *draft) *float64 { return &d.Limits.CPU }, parseCores)},
		{"limits.pids", one, local, into(func(d *draft) *int { return &d.Limits.Pids }, counting(1_000_000))},
		{"limits.timeout", one, both, into(func(d *draft) *time.Duration { return &d.Limits.Timeout }, parseDuration)},
		{"limits.best_effort", one, local, into(func(d *draft) *bool { return &d.Limits.BestEffort }, parseBool)},
		{"subprocess", one, local, into(func(d *draft) *bool { return &d.Subprocess }, parseBool)},
		{"unix_sockets", one, local, into(func(d *draft) *bool { return &d.UnixSockets }, parseBool)},
		{"install.scripts", one, local, into(func(d *draft) *bool { return &d.Install.Scripts }, parseBool)},
		{"idle_timeout", one, both, into(func(d *draft) *time.Duration { return &d.IdleTimeout }, parseDuration)},
	}, secretKeys(), grantKeys(), trustKeys(), catalogKeys(), installKeys(), toolKeys(), remoteKeys(), listenKeys(), kubernetesKeys())
})

// section lists the keys one level below a path.
type section struct {
	names []string
	// value is the key that applies when the path itself is given a value.
	value *key
}

var sections = sync.OnceValue(func() map[string]section {
	all := map[string]section{}
	for _, k := range keys() {
		parts := strings.Split(k.path, ".")
		for i, part := range parts {
			parent := strings.Join(parts[:i], ".")
			if s := all[parent]; !slices.Contains(s.names, part) {
				all[parent] = section{append(s.names, part), s.value}
			}
		}
		all[k.path] = section{all[k.path].names, &k}
	}
	return all
})

// lookUp returns what is at path, and the name that a * stood for.
func lookUp(path []string) (s section, name string) {
	pattern := ""
	for _, part := range path {
		if slices.Contains(sections()[pattern].names, "*") {
			name, part = part, "*"
		}
		pattern = strings.TrimPrefix(pattern+"."+part, ".")
	}
	return sections()[pattern], name
}

func isList(path []string) bool {
	s, _ := lookUp(path)
	return s.value != nil && s.value.shape == many
}

func checks(parse func(string) (rule.Rule, error)) func(string) error {
	return func(s string) error {
		_, err := parse(s)
		return err
	}
}

func parseMode(s string) (manifest.Mode, error) {
	return parseChoice(s, manifest.None, manifest.Allowlist, manifest.All, manifest.Direct)
}

func parseIsolation(s string) (manifest.Isolation, error) {
	return parseChoice(s, manifest.Auto, manifest.Native, manifest.Container, manifest.GVisor, manifest.WASM, manifest.Kubernetes, manifest.Process)
}
