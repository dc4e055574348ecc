package manifest

import (
	"maps"
	"net/url"
	"slices"
)

// Outline is what m grants, without the parts where people write tokens: arguments,
// the values of variables and headers, and a URL's path. It is to be shown, never started.
func (m *Manifest) Outline() *Manifest {
	o := &Manifest{
		Name: m.Name, Origin: Origin{File: m.Origin.File, Named: m.Origin.Named}, Builtin: m.Builtin,
		Command: firstWord(m.Command), Isolation: m.Isolation, Image: m.Image, Dir: m.Dir,
		Filesystem: m.Filesystem, Kubernetes: KubernetesOptions{Claims: m.Kubernetes.Claims},
		PassEnv: slices.Concat(m.PassEnv, slices.Sorted(maps.Keys(m.Env))), InheritDefaults: m.InheritDefaults,
		Network: m.Network, Publish: m.Publish, Secrets: map[string]Secret{}, Tools: m.Tools, Limits: m.Limits,
		Subprocess: m.Subprocess, UnixSockets: m.UnixSockets, Sockets: m.Sockets, Dev: m.Dev && !m.Tools.HeldInDev, Trust: m.Trust,
	}
	o.Network.Proxy = Proxy{}
	for name, s := range m.Secrets {
		from := Source{Kind: s.From.Kind, Ref: s.From.Ref, Command: firstWord(s.From.Command)}
		o.Secrets[name] = Secret{From: from, Hosts: s.Hosts, Header: s.Header, Query: s.Query, Expose: s.Expose, AsFile: s.AsFile}
	}
	if m.Remote != nil {
		o.Remote = &Remote{}
		if u, err := url.Parse(m.Remote.URL); err == nil {
			o.Remote.URL = u.Scheme + "://" + u.Host
		}
	}
	return o
}

func firstWord(argv []string) []string { return slices.Clone(argv[:min(1, len(argv))]) }
