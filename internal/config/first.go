package config

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func isList(path []string) bool {
	return strings.Contains(" read write pass_env allow deny private hosts ", " "+path[len(path)-1]+" ") && path[0] != "env"
}

// FromFlags compiles a command line. With no command, the manifest holds grants alone.
func FromFlags(caller Caller, name string, command []string, grants []Grant) (*manifest.Manifest, error) {
	m := &manifest.Manifest{Name: cmp.Or(name, deriveName(command)), Origin: manifest.Origin{Named: name != ""}, Command: command,
		Isolation: manifest.Auto, Dir: caller.Dir, InheritDefaults: true, Subprocess: true, Env: map[string]string{}, Secrets: map[string]manifest.Secret{}}
	cs, problems := changes(grants)
	if err := checkName(m.Name); err != nil {
		problems = append(problems, "--name: "+err.Error())
	}
	allows := false
	for _, c := range cs {
		var err error
		var p string
		v := c.value
		switch c.flag {
		case "read":
			p, err = caller.path(v, caller.Dir)
			m.Filesystem.Read = append(m.Filesystem.Read, p)
		case "write":
			p, err = caller.path(v, caller.Dir)
			m.Filesystem.Write = append(m.Filesystem.Write, p)
		case "ca":
			m.Network.CA, err = caller.path(v, caller.Dir)
		case "env":
			if len(c.path) == 2 {
				m.Env[c.path[1]] = v
			} else {
				m.PassEnv, err = append(m.PassEnv, v), checkVariable(v)
			}
		case "secret", "expose-secret":
			s := m.Secrets[c.path[1]]
			s.From = manifest.Source{Kind: manifest.FromEnv, Ref: c.path[1]}
			s.Expose = c.flag != "secret"
			if c.path[2] == "hosts" {
				s.Hosts, allows = append(s.Hosts, v), true
			}
			m.Secrets[c.path[1]] = s
		case "network":
			m.Network.Mode, err = parseChoice(v, manifest.None, manifest.Allowlist, manifest.All, manifest.Direct)
		case "allow":
			m.Network.Allow, allows = append(m.Network.Allow, v), true
		case "deny":
			m.Network.Deny = append(m.Network.Deny, v)
		case "private":
			m.Network.Private = append(m.Network.Private, v)
		case "isolation":
			m.Isolation, err = parseChoice(v, manifest.Auto, manifest.Native, manifest.Container, manifest.GVisor, manifest.WASM, manifest.Kubernetes, manifest.Process)
		case "memory":
			m.Limits.Memory, err = parseSize(v)
		case "cpu":
			m.Limits.CPU, err = parseCores(v)
		case "pids":
			m.Limits.Pids, err = parseCount(v, 1<<22)
		case "timeout":
			m.Limits.Timeout, err = parseDuration(v)
		case "idle-timeout":
			m.IdleTimeout, err = parseDuration(v)
		case "best-effort":
			m.Limits.BestEffort = v == "true"
		case "no-subprocess":
			m.Subprocess = v == "true"
		case "no-inherit-defaults":
			m.InheritDefaults = v == "true"
		case "unix-sockets":
			m.UnixSockets = v == "true"
		case "install-scripts":
			m.Install.Scripts = v == "true"
		default:
			if c.flag != "pin" || v != "off" {
				m.Unenforced = append(m.Unenforced, strings.Join(c.path, "."))
			}
		}
		if err != nil {
			problems = append(problems, fmt.Sprintf("--%s: %v", c.flag, err))
		}
	}
	if allows && m.Network.Mode == manifest.None {
		problems = append(problems, "--network none contradicts an allow rule or a brokered secret")
	}
	if allows {
		m.Network.Mode = cmp.Or(m.Network.Mode, manifest.Allowlist)
	}
	m.Network.Mode = cmp.Or(m.Network.Mode, manifest.None)
	if problems != nil {
		return nil, fault.Usage("%s", strings.Join(problems, "\n"))
	}
	return m, nil
}
