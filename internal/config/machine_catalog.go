package config

import (
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/policy"
	"github.com/bulkhead/bulkhead/internal/rule"
)

func (r *policyReader) catalogEntries(p pair, label string) {
	listed := policy.Limit{Key: label, Line: p.key.line, Values: []string{}}
	r.each(func(p pair, label string) {
		e := r.catalogEntry(p, label)
		if _, twice := r.catalog.Find(e.Ecosystem, e.Package); twice {
			r.add(p.key.line, "%s: %s has an entry already", label, quote(e.Package))
		}
		r.catalog, listed.Values = append(r.catalog, e), append(listed.Values, e.Package)
	})(p, label)
	r.Written = append(r.Written, listed)
}

// each reads a list of mappings.
func (r *policyReader) each(read field) field {
	return func(p pair, label string) {
		if p.value.kind != list {
			r.add(p.key.line, "%s: must be a list, with a - before each item", label)
		}
		for _, item := range p.value.items {
			if item.kind == null { // an empty folder would grant every operand
				r.add(item.line, "%s: an item has no value; give it its keys, or remove it", label)
			} else {
				read(pair{key: item, value: item}, label)
			}
		}
	}
}

func (r *policyReader) catalogEntry(p pair, label string) (e catalog.Entry) {
	anything := func(string) error { return nil }
	word := func(to *string, check func(string) error) field {
		return r.scalar(func(s string) error { *to = s; return check(s) })
	}
	words := func(to *[]string, check func(string) error) field {
		return r.scalars(func(s string) error { *to = append(*to, s); return check(s) })
	}
	toggle := func(to *bool) field {
		return r.scalar(func(s string) (err error) { *to, err = parseBool(s); return err })
	}
	r.record(p, label, []string{"ecosystem", "package"}, fields{
		"ecosystem": r.scalar(func(s string) (err error) {
			e.Ecosystem, err = parseChoice(s, launcher.NPM, launcher.Python)
			return err
		}),
		"package":   word(&e.Package, anything),
		"command":   word(&e.Command, anything),
		"hosts":     words(&e.Hosts, checks(rule.Parse)),
		"any_host":  toggle(&e.AnyHost),
		"telemetry": words(&e.Telemetry, checks(rule.ParseDeny)),
		"env": r.named(func(name, value string) error {
			if e.Env == nil {
				e.Env = map[string]string{}
			}
			e.Env[name] = value
			return checkVariable(name)
		}),
		"secrets": r.each(func(p pair, label string) {
			var s catalog.Secret
			r.record(p, label, []string{"name", "hosts"}, fields{
				"name": word(&s.Name, checkSecretName), "hosts": words(&s.Hosts, rule.CheckSecretHost),
				"query": word(&s.Query, anything), "flag": word(&s.Flag, anything), "required": toggle(&s.Required),
			})
			if hosts := p.value.get("hosts"); hosts != nil && hosts.kind == list && len(s.Hosts) == 0 {
				r.add(hosts.line, "%s.hosts: needs a host", label)
			}
			e.Secrets = append(e.Secrets, s)
		}),
		"settings": r.each(func(p pair, label string) {
			var s catalog.Setting
			r.record(p, label, []string{"name"}, fields{
				"name": word(&s.Name, checkVariable), "flag": word(&s.Flag, anything),
				"required": toggle(&s.Required), "address": toggle(&s.Address), "file": toggle(&s.File),
			})
			e.Settings = append(e.Settings, s)
		}),
		"folders": r.each(func(p pair, label string) {
			var f catalog.Folder
			r.record(p, label, nil, fields{"flag": word(&f.Flag, anything), "write": toggle(&f.Write)})
			e.Folders = append(e.Folders, f)
		}),
	})
	return e
}
