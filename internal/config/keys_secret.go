package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/secret"
)

func secretKeys() []key {
	source := func(d *draft, name string) *manifest.Source { return &d.secret(name).From }
	return append(sourceKeys("secrets.*.from", both, source, manifest.FromAWS, manifest.FromKube),
		key{"secrets.*.from.ttl", one, both, setTTL(source)},
		key{"secrets.*.ttl", one, both, setTTL(source)},
		key{"secrets.*.hosts", many, both, func(d *draft, name, value string) error {
			return d.addTo(&d.secret(name).Hosts, value, rule.CheckSecretHost(value))
		}},
		key{"secrets.*.header", one, both, func(d *draft, name, value string) error {
			d.secret(name).Header = value
			return CheckHeaderName(value)
		}},
		key{"secrets.*.query", one, both, func(d *draft, name, value string) error {
			if d.secret(name).Query = value; value == "" || strings.ContainsAny(value, "=&?# ") {
				return errors.New("takes a parameter's name alone, such as key")
			}
			return nil
		}},
		key{"secrets.*.format", one, both, func(d *draft, name, value string) error {
			if d.secret(name).Format = value; strings.Count(value, "{}") != 1 || !httpguts.ValidHeaderFieldValue(value) {
				return errors.New(`must be one line with one {} for the secret, such as "Bearer {}"`)
			}
			return nil
		}},
		key{"secrets.*.expose", one, local, func(d *draft, name, value string) (err error) {
			d.secret(name).Expose, err = parseBool(value)
			return err
		}},
	)
}

type sourceOf func(d *draft, name string) *manifest.Source

// sourceKeys accepts a source as KIND:REF and as {KIND: REF}. The further kinds are those that give files.
func sourceKeys(path string, s scope, source sourceOf, further ...manifest.SourceKind) []key {
	kinds := append([]manifest.SourceKind{manifest.FromEnv, manifest.FromFile, manifest.FromKeyring, manifest.FromCommand}, further...)
	all := []key{{path, one, s, func(d *draft, name, value string) error {
		kind, ref, _ := strings.Cut(value, ":")
		if further == nil && !slices.Contains(kinds, manifest.SourceKind(kind)) {
			return errors.New("takes env:NAME, file:PATH, keyring:NAME or {command: [program, argument]}, never the secret itself")
		}
		if kind != string(manifest.FromCommand) {
			return d.setSource(source(d, name), manifest.SourceKind(kind), strings.TrimSpace(ref))
		}
		if strings.ContainsAny(ref, shellSyntax) || strings.TrimSpace(ref) == "" {
			return errors.New("no shell reads this command; write its words as {command: [program, argument]}")
		}
		for word := range strings.FieldsSeq(ref) {
			if err := d.setSource(source(d, name), manifest.FromCommand, word); err != nil {
				return err
			}
		}
		return nil
	}}}
	for _, kind := range kinds {
		k := key{path + "." + string(kind), one, s, func(d *draft, name, value string) error {
			return d.setSource(source(d, name), kind, value)
		}}
		if kind == manifest.FromCommand {
			k.shape = words
		}
		all = append(all, k)
	}
	return all
}

// setSource never quotes ref, which may be the secret itself, pasted by mistake.
func (d *draft) setSource(s *manifest.Source, kind manifest.SourceKind, ref string) (err error) {
	if s.Kind != "" && s.Kind != kind {
		return errors.New("a secret has one source")
	}
	switch s.Kind = kind; kind {
	case manifest.FromEnv:
		s.Ref, err = ref, checkVariable(ref)
	case manifest.FromKeyring:
		s.Ref, err = ref, secret.CheckName(ref)
	case manifest.FromFile:
		if s.Ref, err = d.path(ref); err == nil {
			d.hideFile(ref, s.Ref)
		}
	case manifest.FromAWS, manifest.FromKube:
		if s.Ref = ref; ref == "" || strings.ContainsAny(ref, "\r\n") {
			return errors.New("takes the name of one profile or context")
		}
		d.Origin.SecretFiles = append(d.Origin.SecretFiles, secret.SourceFiles(d.caller.Dirs, *s)...)
	case manifest.FromCommand:
		word, err := d.caller.expand(ref)
		first, _, nested := strings.Cut(filepath.ToSlash(word), "/")
		if nested && !filepath.IsAbs(word) && (len(s.Command) == 0 || first == "." || first == "..") {
			word = filepath.Join(d.base, word)
		}
		d.noteTenantWord(ref, word)
		s.Command = append(s.Command, word)
		return err
	default:
		return errors.New("takes env:NAME, file:PATH, keyring:NAME, aws:PROFILE, kube:CONTEXT or {command: [program, argument]}, never the secret itself")
	}
	return err
}

func setTTL(source sourceOf) setter {
	return func(d *draft, name, value string) (err error) {
		s := source(d, name)
		if s.TTL != 0 {
			return errors.New("is given twice")
		}
		s.TTL, err = parseDuration(value)
		return err
	}
}

func (d *draft) secret(name string) *manifest.Secret {
	if d.secrets[name] == nil {
		d.secrets[name] = &manifest.Secret{}
	}
	return d.secrets[name]
}

// CheckHeaderName refuses what is no header's name, or one that HTTP itself sets.
func CheckHeaderName(name string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return errors.New("takes a header's name alone, such as X-Api-Key")
	}
	if slices.Contains(strings.Fields("host connection content-length transfer-encoding te trailer upgrade keep-alive"), strings.ToLower(name)) {
		return fmt.Errorf("%s is HTTP's own header, and can't be set", name)
	}
	return nil
}

// finishSecret fills a secret's defaults, and checks its keys against each other.
func (d *draft) finishSecret(name string) manifest.Secret {
	s, at := *d.secrets[name], "secrets."+name
	if !d.has(at + ".from") {
		s.From.Kind, s.From.Ref = manifest.FromEnv, name
	}
	if !d.finishFileSecret(at, &s) {
		return s
	}
	if d.Remote != nil && !d.has(at+".hosts") && d.remoteHost != "" {
		s.Hosts = []string{d.remoteHost}
	}
	if _, inEnv := d.Env[name]; inEnv {
		d.clash(at, "env."+name, "%s is both a secret and in env, which would hand it over; keep one", name)
	} else if slices.Contains(d.PassEnv, name) {
		d.clash(at, "pass_env", "%s is both a secret and in pass_env, which would hand it over; keep one", name)
	} else if s.From.Kind == manifest.FromEnv && !s.Expose && slices.Contains(d.PassEnv, s.From.Ref) {
		d.clash(at, "pass_env", "%s is the source of secret %s and in pass_env, which would hand it over; keep one", s.From.Ref, name)
	} else if s.From.Kind == manifest.FromEnv && !s.Expose && d.Remote == nil && slices.Contains(d.filledIn, s.From.Ref) {
		d.refuse(at, "%s is this secret's source and is filled in elsewhere, which would hand it over; keep one", s.From.Ref)
	}
	switch {
	case d.faulty[at]:
	case s.From.Kind == "":
		d.refuse(at+".from", "names no source; write env:NAME, file:PATH, keyring:NAME or {command: [program, argument]}")
	case s.Expose && (d.has(at+".hosts") || s.Header != "" || s.Query != "" || s.Format != ""):
		d.clash(at+".hosts", at+".expose", "an exposed secret can't be held to hosts, a header or a query; remove expose, or allow its hosts under network.allow")
	case s.From.TTL != 0 && (s.Expose || s.From.Kind == manifest.FromEnv):
		d.refuse(at, "a ttl has no effect on an exposed secret or on a variable; remove it")
	case !s.Expose && len(s.Hosts) == 0 && d.Remote == nil:
		d.refuse(at, "needs hosts to be brokered to, or expose: true")
	case s.Format != "" && s.Header == "" && (d.Remote == nil || s.Query != ""):
		d.refuse(at+".format", "is the value of a stamped header, so it needs header")
	}
	return s
}
