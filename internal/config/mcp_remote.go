package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config/mcpremote"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// translateRemote replaces an mcp-remote line by the remote server that it
// names, unless a kind of sandbox was chosen for it. Its faults stop this server alone.
func (d *draft) translateRemote() {
	if d.Isolation != manifest.Auto || d.Dev || d.has("image") || d.has("url") {
		return
	}
	line, err := mcpremote.Parse(d.Command)
	if line == nil && err == nil {
		return
	}
	at := place{d.given["command"].line, d.Name + ": the mcp-remote line"}
	sound := len(d.problems)
	if err == nil {
		err = d.takeRemote(line, at)
	}
	if err != nil {
		d.fail(nil, at, fmt.Errorf("%w; or, to run mcp-remote itself in a sandbox, name an isolation and allow its host", err))
	}
	d.situational, d.problems = append(d.situational, d.problems[sound:]...), d.problems[:sound]
}

func (d *draft) takeRemote(line *mcpremote.Line, at place) error {
	// What remains of the sandbox's keys has been dealt with here, or refused.
	defer func() {
		d.Command, d.Env, d.PassEnv, d.scoped[local] = nil, nil, nil, nil
		maps.DeleteFunc(d.secrets, func(_ string, s *manifest.Secret) bool { return s.Expose || s.AsFile })
	}()
	d.inFile = false
	d.set([]string{"url"}, line.URL, at)
	if u, err := url.Parse(line.URL); err == nil && d.Origin.File == "" && !d.Origin.Named {
		d.Name = cmp.Or(slug(u.Hostname()), d.Name)
	}
	if line.Transport != "" && !d.has("transport") {
		d.set([]string{"transport"}, string(line.Transport), at)
	}
	if line.CallbackPort != "" && !d.has("oauth.callback_port") {
		d.set([]string{"oauth", "callback_port"}, line.CallbackPort, at)
	}
	for _, pattern := range line.IgnoreTools {
		d.set([]string{"tools", "deny"}, pattern, at)
	}
	unused := slices.Concat(slices.Collect(maps.Keys(d.Env)), d.PassEnv)
	for _, h := range line.Headers {
		variable, err := d.takeHeader(h, at)
		if err != nil {
			return fmt.Errorf("--header: %w", err)
		}
		unused = slices.DeleteFunc(unused, func(name string) bool { return name == variable })
	}
	idle, err := d.takeSettings(unused, at)
	if err != nil {
		return err
	}
	for _, path := range d.scoped[local] {
		key, _, _ := strings.Cut(path, ".")
		spent := slices.Contains([]string{"command", "args", "env", "pass_env", "inherit_defaults", "isolation"}, key)
		if s := d.secrets[strings.TrimSuffix(strings.TrimPrefix(path, "secrets."), ".expose")]; !spent && (s == nil || s.Expose) {
			return fmt.Errorf("%s has no effect on a remote server; remove it", path)
		}
	}
	d.remote.Note = "mcp-remote is not run: Bulkhead connects to " + strings.TrimPrefix(d.remoteHost, "http://") + " itself, as a remote server"
	if idle = append(line.Idle, idle...); len(idle) > 0 {
		d.remote.Note += "; without effect: " + strings.Join(idle, ", ")
	}
	return nil
}

// takeHeader makes a secret of a header that names a variable or a secret, or
// whose own name says that it is a credential. It returns the name that it used up.
func (d *draft) takeHeader(h mcpremote.Header, at place) (name string, err error) {
	if err := CheckHeaderName(h.Name); err != nil {
		return "", err
	}
	before, rest, opened := strings.Cut(h.Value, "${")
	name, after, closed := strings.Cut(rest, "}")
	name, isSecret := strings.CutPrefix(name, "secret:")
	var from manifest.Source
	switch value, inEnv := d.Env[name]; {
	case (!opened || !closed) && (h.Value == "" || !manifest.IsCredentialHeader(h.Name)):
		d.set([]string{"headers", h.Name}, h.Value, at)
		return "", nil
	case !opened || !closed:
		name, before, after = strings.ToUpper(strings.ReplaceAll(slug(h.Name), "-", "_")), "", ""
		if from = (manifest.Source{Kind: manifest.Given, Value: h.Value}); d.secrets[name] != nil {
			return "", fmt.Errorf("%s is written out, and there is a secret %s too; keep one", h.Name, name)
		}
	case strings.Contains(after, "${"):
		return "", fmt.Errorf("%s has several variables; put its whole value in one", h.Name)
	case checkSecretName(name) != nil:
		return "", fmt.Errorf("%s has a ${…} that names no variable", h.Name)
	case d.secrets[name] != nil:
	case isSecret:
		return "", fmt.Errorf("%s names %s, which is not one of its secrets; add it under secrets", h.Name, name)
	case inEnv && manifest.SecretsIn(value) != nil:
		return "", fmt.Errorf("%s reaches a secret through the variable %s; write ${secret:…} in the header itself", h.Name, name)
	case inEnv:
		from = manifest.Source{Kind: manifest.Given, Value: value}
	}
	s := d.secret(name)
	if s.Header != "" || s.Query != "" || s.AsFile {
		return "", fmt.Errorf("%s has a use already, and can't fill %s too; give each a variable of its own", name, h.Name)
	}
	if s.Expose = false; from.Kind != "" {
		s.From = from
		d.note([]string{"secrets", name, "from"}, at)
	}
	d.set([]string{"secrets", name, "header"}, h.Name, at)
	d.set([]string{"secrets", name, "format"}, before+"{}"+after, at)
	return name, nil
}

// takeSettings deals with the variables that no header names, and returns those that change nothing.
func (d *draft) takeSettings(names []string, at place) (idle []string, err error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		value, set := d.Env[name]
		switch upper := strings.ToUpper(name); {
		case name == "NODE_EXTRA_CA_CERTS" && set && !d.has("network.ca"):
			d.set([]string{"network", "ca"}, value, at)
		case name == "NODE_TLS_REJECT_UNAUTHORIZED" && value == "0":
			return nil, errors.New(name + " can't be kept: certificates are always checked; name the server's CA in network.ca")
		case set && (upper == "HTTPS_PROXY" || upper == "HTTP_PROXY" || upper == "NO_PROXY"):
			return nil, errors.New(name + " can't be kept for one server; set it in Bulkhead's own environment")
		default:
			idle = append(idle, name)
		}
	}
	return idle, nil
}
