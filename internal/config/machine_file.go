package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/trust"
	"github.com/bulkhead/bulkhead/internal/policy"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// policyReader reads the machine policy. No fault quotes a URL or a header, which may hold a password.
type policyReader struct {
	*machine
	problems
}

func parsePolicy(data []byte) (*machine, problems) {
	doc, p := parse(policy.File, data)
	if p != nil {
		return nil, problems{*p}
	}
	r := &policyReader{machine: &machine{Policy: policy.Policy{Present: true}}}
	// A file that was cut to nothing must not lift every ceiling.
	v := doc.root.get("version")
	if v == nil {
		r.add(1, "needs the key version, as in version: %d", version)
	} else if n, _ := decimal(v.text); n != version {
		r.add(v.line, "version: this Bulkhead reads only version %d", version)
		return nil, r.problems
	}
	known := fields{
		"version": func(pair, string) {}, "$schema": func(pair, string) {},
		"ceilings": r.ceilings, "catalog": r.catalogEntries, "proxy": r.proxy, "audit": r.audit,
		"servers": func(p pair, _ string) { r.servers(doc, p.value) },
		"ca": r.shown(r.scalars(func(path string) error {
			path, err := rootsFile(path)
			if err != nil {
				return err
			}
			roots, err := trust.Load(path)
			if r.Roots = append(r.Roots, roots...); err != nil {
				return fmt.Errorf("%s holds no sound certificates in PEM form", path)
			}
			return nil
		})),
	}
	for _, p := range r.pairsOf(doc.root, "the top of the file") {
		if read, ok := known[p.key.text]; ok {
			read(p, p.key.text)
		} else if !strings.HasPrefix(p.key.text, "x-") || !hasAnchor(p.value) {
			r.add(p.key.line, "%s", unknownKey(p.key.text, []string{"version", "ceilings", "servers", "catalog", "proxy", "ca", "audit"}))
		}
	}
	return r.machine, r.problems
}

// section reads a mapping. One with nothing below it has more likely lost its indentation than its meaning.
func (r *policyReader) section(required []string, known fields) field {
	return func(p pair, label string) {
		if p.value.kind == null {
			r.add(p.key.line, "%s: has no value; indent its keys below it, or remove it", label)
			return
		}
		r.record(p, label, required, known)
	}
}

// shown keeps a key's values for explain and doctor.
func (r *policyReader) shown(read field) field {
	return func(p pair, label string) {
		read(p, label)
		r.Written = append(r.Written, limitOf(p, label))
	}
}

func limitOf(p pair, label string) policy.Limit {
	l := policy.Limit{Key: label, Line: p.key.line, Values: []string{}}
	for _, item := range p.value.items {
		l.Values = append(l.Values, strings.TrimSpace(item.text))
	}
	if p.value.kind == scalar {
		l.Values = append(l.Values, strings.TrimSpace(p.value.text))
	}
	return l
}

// rootsFile takes a path from the policy's folder, and holds the file to the policy's own terms.
func rootsFile(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(policy.File), path)
	}
	return path, policy.Vouch(path)
}

func (r *policyReader) servers(doc *document, n *node) {
	// Whoever starts one brings their own folders. Here only the faults count.
	anyone := Caller{Dirs: dirs.Under("/nowhere", "/nowhere/home"), Dir: "/nowhere", anyProject: true}
	r.shared = Config{File: policy.File, caller: anyone, doc: doc, serversAt: []string{"servers"}, isPolicy: true}
	r.shared.readServers(&r.problems, n)
	r.shared.secretFiles = nil
	listed := policy.Limit{Key: "servers", Line: n.line, Values: []string{}}
	for _, s := range r.shared.servers {
		if s.claim.tiered() {
			r.add(s.entry.key.line, "%s: a shared server has no tier; remove trust and registry, and write its grants", s.name)
		}
		if len(r.shared.draft(s).Origin.SecretFiles) > 0 {
			r.withFiles = append(r.withFiles, s)
		}
		listed.Values = append(listed.Values, s.name)
	}
	r.Written = append(r.Written, listed)
}

// webURL shows a setting's origin alone.
func (r *policyReader) webURL(take func(*url.URL) error) field {
	return func(p pair, label string) {
		r.scalar(func(s string) error {
			u, err := url.Parse(strings.TrimSpace(s))
			if err == nil {
				_, err = rule.RequestFor("GET", u)
			}
			if err != nil {
				return errors.New("must be an http:// or https:// URL")
			}
			r.Written = append(r.Written, policy.Limit{Key: label, Line: p.key.line, Values: []string{u.Scheme + "://" + u.Host}})
			return take(u)
		})(p, label)
	}
}

func (r *policyReader) proxy(p pair, label string) {
	address := r.webURL(func(u *url.URL) error { r.Proxy = u; return nil })
	if p.value.kind == scalar {
		address(p, label)
		return
	}
	r.section([]string{"url"}, fields{"url": address, "except": r.shown(r.scalars(func(s string) error {
		r.NoProxy = strings.TrimPrefix(r.NoProxy+","+s, ",")
		return nil
	}))})(p, label)
}

func (r *policyReader) audit(p pair, label string) {
	const prefix = "OTEL_EXPORTER_OTLP_"
	r.Audit = map[string]string{}
	file := func(name string) field {
		return r.scalar(func(s string) (err error) { r.Audit[prefix+name], err = rootsFile(s); return err })
	}
	r.section([]string{"endpoint"}, fields{
		"endpoint": r.webURL(func(u *url.URL) error { r.Audit[prefix+"ENDPOINT"] = u.String(); return nil }),
		"protocol": r.scalar(func(s string) (err error) {
			r.Audit[prefix+"PROTOCOL"], err = parseChoice(s, "http/protobuf", "http/json", "grpc")
			return err
		}),
		"headers": r.named(func(name, value string) error {
			if r.Audit[prefix+"HEADERS"] += name + "=" + url.PathEscape(value) + ","; !httpguts.ValidHeaderFieldValue(value) {
				return errors.New("must be one line")
			}
			return CheckHeaderName(name)
		}),
		"client_certificate": file("CLIENT_CERTIFICATE"), "client_key": file("CLIENT_KEY"),
	})(p, label)
	if (p.value.get("client_certificate") == nil) != (p.value.get("client_key") == nil) {
		r.add(p.key.line, "audit: client_certificate and client_key go together")
	}
}
