package rule

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Request is an HTTP request as it would leave, after any upgrade to TLS.
type Request struct {
	Target Target
	TLS    bool
	Method string
	// Path is as on the wire, without the query.
	Path string
}

func (r Request) scheme() string {
	if r.TLS {
		return "https"
	}
	return "http"
}

// Authority returns the host, with the port unless that is the scheme's own.
func (r Request) Authority() string {
	authority := r.Target.String()
	if r.Target.Port == DefaultPort(r.scheme()) {
		return authority[:strings.LastIndexByte(authority, ':')]
	}
	return authority
}

func (r Request) origin() string { return r.scheme() + "://" + r.Authority() }

// String words the request as a rule, cut to a length fit for a message.
func (r Request) String() string {
	return text.Cut(r.Method, 32) + " " + r.origin() + text.Cut(r.Path, maxShown)
}

// Upstream says where a request that arrives for t is sent. Toward a secret's
// host that is always over TLS, unless the host was written with http://.
func (p *Policy) Upstream(t Target, tls bool) (Target, bool) {
	if i := slices.IndexFunc(p.secrets, func(s secretHost) bool { return s.has(t) }); i >= 0 {
		return t, tls || p.secrets[i].scheme == "https"
	}
	if t.Port != 80 || t.Host.Loopback() {
		return t, tls
	}
	up := t
	for _, s := range p.secrets {
		if s.scheme == "https" && s.hasHost(t.Host) && (up == t || s.from == 443) {
			up.Port, tls = s.from, true
		}
	}
	return up, tls
}

// Secrets names the secrets that may go with r.
func (p *Policy) Secrets(r Request) []string {
	var names []string
	for _, s := range p.secrets {
		if s.has(r.Target) && (r.TLS || s.scheme == "http") {
			names = append(names, s.secret)
		}
	}
	return slices.Compact(names)
}

// InClear reports whether a secret may go to t without TLS.
func (p *Policy) InClear(t Target) bool { return len(p.Secrets(Request{Target: t})) > 0 }

// HasURLRules reports whether requests to t are told apart by method and path.
func (p *Policy) HasURLRules(t Target) bool {
	governs := func(r Rule) bool { return r.governs(t) }
	return slices.ContainsFunc(p.governing, governs) || slices.ContainsFunc(p.denyURL, governs)
}

func (p *Policy) request(req Request) Verdict {
	t, target := req.Target, req.String()
	v := p.connect(t)
	if !v.Allowed && v.Code != CodeURLRulesOnly || !p.HasURLRules(t) {
		return v
	}
	paths, err := readings(req.Path)
	if err != nil {
		return Block(target, CodePath, "%s, and URL rules match only canonical paths", err).fix("send the path in its plain form")
	}
	if r, ok := find(p.denyURL, func(r Rule) bool {
		method := strings.ToUpper(req.Method)
		return r.governs(t) && (!r.explicitPort || r.hasPort(t.Port)) &&
			(r.hasMethod(method) || method == "HEAD" && r.hasMethod("GET")) && r.path.denies(paths)
	}); ok {
		return denied(target, r)
	}
	if !slices.ContainsFunc(p.governing, func(r Rule) bool { return r.governs(t) }) {
		v.Target = target
		return v
	}
	if r, ok := find(p.allowURL, func(r Rule) bool {
		return r.has(t) && r.scheme == req.scheme() && r.hasMethod(req.Method) && r.path.allows(paths[0])
	}); ok {
		return allow(target, "by the rule %s", r)
	}
	return Block(target, CodeRequest, "no URL rule of this host allows the request").fix(p.toAllowRequest(req))
}

// toAllowRequest offers a rule only if it would allow this request and no other:
// the server chose the path, and a * in it would be a wildcard.
func (p *Policy) toAllowRequest(req Request) string {
	if r, err := Parse(req.String()); err != nil || strings.Contains(req.Method+req.Path, "*") || len(req.Path) > maxShown || len(r.methods) != 1 {
		return "to allow it: add a URL rule for " + req.origin()
	}
	return p.toAllow(req.String())
}

// Explain gives the verdict on host:port, a URL or "METHOD URL", and sends
// nothing. A name's addresses are screened only when it is dialled.
func (p *Policy) Explain(target string) (Verdict, error) {
	req, isURL, err := ParseQuestion(target)
	if err != nil {
		return Verdict{}, err
	}
	var own Own
	if _, ok := req.Target.Host.Addr(); ok {
		if own, err = OwnAddrs(); err != nil {
			return Verdict{}, err
		}
	}
	return p.timed(func(p *Policy) Verdict { return p.explain(req, isURL, own) }), nil
}

func (p *Policy) explain(req Request, isURL bool, own Own) Verdict {
	v := p.connect(req.Target)
	if isURL && (v.Allowed || v.Code == CodeURLRulesOnly) {
		req.Target, req.TLS = p.Upstream(req.Target, req.TLS)
		v = p.request(req)
	}
	if addr, ok := req.Target.Host.Addr(); ok && v.Allowed {
		if screened := p.Address(req.Target, addr, own); !screened.Allowed {
			return screened
		}
	}
	return v
}

// ParseQuestion reads what Explain takes. A bare host means port 443, and a bare URL a GET.
func ParseQuestion(s string) (req Request, isURL bool, err error) {
	bad := func(why any) (Request, bool, error) {
		return Request{}, false, fault.Usage("bad target: %v", why).Fix("give host:port, a URL, or a method and a URL")
	}
	s = strings.TrimSpace(s)
	if !strings.Contains(s, "://") {
		if req.Target, err = ParseTarget(s, 443); err != nil {
			return bad(err)
		}
		return req, false, nil
	}
	method := "GET"
	if word, rest, ok := strings.Cut(s, " "); ok && !strings.Contains(word, "://") {
		method, s = strings.ToUpper(word), strings.TrimSpace(rest)
	}
	u, err := url.Parse(s)
	if err != nil {
		return bad("it is not a URL")
	}
	if req, err = RequestFor(method, u); err != nil {
		return bad(err)
	}
	return req, true, nil
}

// RequestFor returns the request for an http or https URL.
func RequestFor(method string, u *url.URL) (Request, error) {
	port := DefaultPort(u.Scheme)
	if port == 0 {
		return Request{}, errors.New("it is not an http or https URL")
	}
	t, err := ParseTarget(u.Host, port)
	return Request{Target: t, TLS: u.Scheme == "https", Method: method, Path: WirePath(u)}, err
}

// WirePath returns the path that a request for u carries.
func WirePath(u *url.URL) string {
	if path := u.EscapedPath(); path != "" {
		return path
	}
	return "/"
}
