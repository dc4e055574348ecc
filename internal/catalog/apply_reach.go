package catalog

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// address returns the setting that names the API, and its value. An option beats a variable.
func (p *plan) address() (setting, value string) {
	for _, s := range p.entry.Settings {
		if value := p.args.value(s.Flag); s.Address && value != "" {
			return s.Flag, value
		}
	}
	for _, s := range p.entry.Settings {
		if value := p.variable(s.Name); s.Address && value != "" && (!p.Tiered || p.names(s.Name)) {
			return s.Name, value
		}
	}
	return "", ""
}

// followAddress aims the secrets at the person's own instance of a service, and away from the public one.
func (p *plan) followAddress() {
	setting, value := p.address()
	if value == "" {
		return
	}
	hosts, ok := hostsOf(value)
	if !ok && !p.ownNetwork && !p.ownSecrets {
		// The value is not shown, as it may hold a password.
		p.refuse(fault.New(fault.ExitUsage, "catalog_address", "%s is not an https address with a host's name and no password, and the catalog opens no other", setting).
			Fix("grant the address yourself: with --allow HOST:PORT, or with --secret NAME@HOST if it takes a token"))
	}
	p.entry.Secrets = slices.Clone(p.entry.Secrets)
	for i, s := range p.entry.Secrets {
		// An account's own name at the public service, such as acme.sentry.io, leaves its other hosts in use.
		public := slices.ContainsFunc(hosts, func(host string) bool { return host == s.Hosts[0] || strings.HasSuffix(host, "."+s.Hosts[0]) })
		if p.entry.Secrets[i].Hosts = hosts; public {
			p.entry.Secrets[i].Hosts = union(s.Hosts, hosts)
		}
	}
}

// hostsOf reads URLs or hosts, separated by commas. It reports false unless a secret may go to each.
func hostsOf(addresses string) (hosts []string, ok bool) {
	for address := range strings.SplitSeq(addresses, ",") {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "https://" + address
		}
		u, err := url.Parse(address)
		if err != nil || u.Scheme != "https" || u.User != nil || !outsideName(u.Host) {
			return nil, false
		}
		target, _ := rule.ParseTarget(u.Host, 443)
		host := strings.TrimSuffix(target.String(), ":443")
		if rule.CheckSecretHost(host) != nil {
			return nil, false
		}
		hosts = union(hosts, []string{host})
	}
	return hosts, true
}

// outsideName reports whether a host, with or without a port, is one name that leads inward only if a person lists it as private.
func outsideName(host string) bool {
	target, err := rule.ParseTarget(host, 443)
	_, isAddress := target.Host.Addr()
	return err == nil && !isAddress && !target.Host.Loopback() && !target.Host.Metadata()
}

// noteRealTokens names each token that addSecrets has left for the server to read.
func (p *plan) noteRealTokens() {
	if p.Tiered {
		return
	}
	for _, s := range p.entry.Secrets {
		inFlag := p.args.value(s.Flag)
		switch {
		case p.handsOver(s.Name):
			p.note("the server holds the real %s, since you pass or set it; leave that out, and the catalog brokers it", s.Name)
		case inFlag != "" && manifest.SecretsIn(inFlag) == nil:
			p.note("the server holds the real token in %s, since your own grants replace the catalog's secrets", s.Flag)
		case p.m.Env[s.Name] != "":
			p.note("the server holds the real %s, since your own grants replace the catalog's secrets", s.Name)
		}
	}
}

func (p *plan) addSecrets() {
	if p.ownSecrets || len(p.entry.Secrets) == 0 {
		return
	}
	if mode := p.m.Network.Mode; mode == manifest.Direct || mode == manifest.None && p.m.Origin.StatesMode {
		p.note("no secret of the catalog's is brokered in the network mode %s", mode)
		return
	}
	found := false
	for _, s := range p.entry.Secrets {
		found = p.addSecret(s) || found
	}
	switch first := p.entry.Secrets[0]; {
	case found:
	case slices.ContainsFunc(p.entry.Secrets, func(s Secret) bool { return s.Required }):
		p.refuse(fault.New(fault.ExitUsage, "secret_unresolved", "%s needs the secret %s, which is not set", p.entry.Package, first.Name).
			Fix("set %s where Bulkhead is started, such as in the client's env; if the server signs in some other way, use --no-catalog", first.Name))
	default:
		p.note("%s is not set, so the server has no token", first.Name)
	}
}

// addSecret reports whether the secret has a value.
func (p *plan) addSecret(s Secret) bool {
	given := cmp.Or(p.args.value(s.Flag), p.m.Env[s.Name])
	if cmp.Or(given, p.variable(s.Name)) == "" {
		return false
	}
	from := manifest.Source{Kind: manifest.FromEnv, Ref: s.Name}
	if given != "" {
		from = manifest.Source{Kind: manifest.Given, Value: given}
	}
	for _, u := range p.args.uses(s.Flag) {
		p.redact(u.value)
	}
	// The server finds its placeholder in the variable, and the value nowhere.
	p.args = p.args.without(s.Flag)
	delete(p.m.Env, s.Name)
	if len(s.Hosts) == 0 {
		p.note("%s is withheld, since the catalog sends it to no such address; to broker it, use --secret %[1]s@HOST", s.Name)
		return true
	}
	if p.m.Secrets == nil {
		p.m.Secrets = map[string]manifest.Secret{}
	}
	p.m.Secrets[s.Name] = manifest.Secret{From: from, Hosts: s.Hosts, Query: s.Query}
	p.grant(s.Name+" brokered to "+strings.Join(s.Hosts, ", "), "secrets", s.Name)
	return true
}

// redact goes by the value, since npm exec takes a server's arguments from among its own.
func (p *plan) redact(token string) {
	for i, word := range p.out.Shown {
		if _, value, _ := strings.Cut(word, "="); token != "" && (word == token || value == token) {
			p.out.Shown[i] = strings.TrimSuffix(word, token) + "REDACTED"
		}
	}
}

func (p *plan) addNetwork() {
	n := &p.m.Network
	n.Quiet = p.entry.Telemetry
	hosts, brokered := slices.Clone(p.entry.Hosts), false
	for _, s := range p.m.Secrets {
		brokered = brokered || !s.Expose
	}
	// A brokered secret opens its own hosts. Those of the person's are all that they mean the API to have.
	for _, s := range p.entry.Secrets {
		for _, host := range s.Hosts {
			if !brokered {
				hosts = union(hosts, []string{withPort(host)})
			}
		}
	}
	words := strings.Join(hosts, ", ")
	if p.entry.AnyHost {
		words = "every outside host"
	}
	switch {
	case words == "":
	case p.ownNetwork:
		if !p.Tiered && n.Mode == manifest.Allowlist && (p.entry.AnyHost || len(union(n.Allow, hosts)) > len(n.Allow)) {
			p.note("your network grants replace the catalog's (%s)", words)
		}
	case p.entry.AnyHost:
		n.Mode = manifest.All
		p.grant("reach "+words, "network.mode", "")
		for _, host := range p.entry.Telemetry {
			if !slices.Contains(n.Deny, host) {
				n.Deny = append(slices.Clip(n.Deny), host)
				p.grant("", "network.deny", host)
			}
		}
	default:
		n.Allow = hosts
		p.grant("reach "+words, "network.allow", hosts...)
	}
	if n.Mode == manifest.None && (brokered || len(n.Allow) > 0) {
		n.Mode = manifest.Allowlist
	}
}
