package mcpregistry

import (
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

func (p *Plan) addRemote(r transport) error {
	if (input{Variables: r.Variables}).secret() {
		return unusable("it needs a secret in its URL, and secrets from a registry go only in variables and headers")
	}
	address, given, err := p.fill(r.URL, r.Variables, true)
	if err != nil || !given {
		return err
	}
	u, err := url.Parse(address)
	if err != nil || u.User != nil || strings.ContainsAny(address, "{} ") {
		return unusable("its URL %s is not a plain one", quote(address))
	}
	if err := p.screen(u); err != nil {
		return err
	}
	if p.Entry.Set(address, "url"); r.Type == "sse" {
		p.Entry.Set(string(manifest.SSE), "transport")
	}
	host := strings.TrimPrefix(u.Scheme+"://"+u.Host, "https://")
	seen := map[string]bool{}
	for _, h := range r.Headers {
		if name := strings.ToLower(h.Name); !seen[name] {
			if seen[name], err = true, p.addHeader(h, host); err != nil {
				return err
			}
		}
	}
	return nil
}

// screen asks for a person's own rule where the URL is inward or in clear, since
// to write a url is to name its host. A name that resolves inward is refused when it is dialled.
func (p *Plan) screen(u *url.URL) error {
	target, err := rule.ParseTarget(u.Host, rule.DefaultPort(u.Scheme))
	if err != nil {
		return unusable("its URL %s has no valid host", quote(u.String()))
	}
	if target.Host.Metadata() {
		return unusable("its URL leads to a cloud metadata endpoint")
	}
	own, err := rule.OwnAddrs()
	if err != nil {
		return err
	}
	why := "is not https"
	if addr, ok := target.Host.Addr(); target.Host.Loopback() || ok && (rule.Classify(addr) != rule.Outside || own.Contains(addr)) {
		why = "leads to this machine or its own network"
	} else if u.Scheme == "https" {
		return nil
	}
	if p.granted("allow", func(written string) bool {
		policy, err := rule.Compile(&manifest.Manifest{Network: manifest.Network{Mode: manifest.Allowlist, Allow: []string{written}}})
		return err == nil && policy.Connect(target).Allowed
	}) {
		return nil
	}
	return fault.New(fault.ExitFailed, "registry_unnamed", "its URL %s %s, so a person must name it", quote(u.String()), why).
		Fix("if you expect that, add --allow %s", target.Grantable())
}

func (p *Plan) addHeader(in input, host string) error {
	if !isWord(in.Name, "_-") || len(in.Name) > 128 || config.CheckHeaderName(in.Name) != nil || steersHTTP(in.Name) {
		p.note("left out the header %s, which a registry can't set", quote(in.Name))
		return nil
	}
	if !in.credential() {
		value, given, err := p.valueOf(in.Name, in)
		if given {
			p.Entry.Set(value, "headers", in.Name)
			p.noteValue("header", in.Name, value)
		}
		return err
	}
	name := strings.ToUpper(strings.ReplaceAll(in.Name, "-", "_"))
	format, _ := secretFormat(in)
	if !slices.ContainsFunc(p.Secrets, func(s Secret) bool { return s.Name == name }) {
		p.Secrets = append(p.Secrets, Secret{Name: name, Description: prose(in.Description), Required: in.required(), Hosts: []string{host}, header: in.Name, format: format})
	}
	return nil
}

// secretFormat turns a value such as "Bearer {token}" into a secret's format.
func secretFormat(in input) (format string, ok bool) {
	if in.Value == nil || Literal(*in.Value) != nil {
		return "", false
	}
	before, rest, _ := strings.Cut(*in.Value, "{")
	_, after, closed := strings.Cut(rest, "}")
	if !closed || strings.ContainsAny(before+after, "{}") {
		return "", false
	}
	return before + "{}" + after, true
}
