package config

import (
	"errors"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

func remoteKeys() []key {
	return append([]key{
		{"url", one, remote, (*draft).setURL},
		{"transport", one, remote, into(func(d *draft) *manifest.Transport { return &d.remote.Transport }, parseTransport)},
		{"headers.*", one, remote, (*draft).setHeader},
		{"oauth.client_id", one, remote, func(d *draft, _, value string) error { d.remote.OAuth.ClientID = value; return nil }},
		{"oauth.scopes", many, remote, func(d *draft, _, value string) error {
			for scope := range strings.FieldsSeq(value) {
				_ = d.addTo(&d.remote.OAuth.Scopes, scope, nil)
			}
			return nil
		}},
		{"oauth.callback_port", one, remote, into(func(d *draft) *int { return &d.remote.OAuth.CallbackPort }, counting(65535))},
	}, sourceKeys("oauth.client_secret", remote, func(d *draft, _ string) *manifest.Source {
		if d.remote.OAuth.ClientSecret == nil {
			d.remote.OAuth.ClientSecret = &manifest.Source{}
		}
		return d.remote.OAuth.ClientSecret
	})...)
}

func parseTransport(s string) (manifest.Transport, error) {
	return parseChoice(s, manifest.Streamable, manifest.SSE)
}

// setURL never quotes the URL, which may hold a token.
func (d *draft) setURL(_, value string) error {
	u, err := url.Parse(value)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("must be an http or https URL, such as https://mcp.example.com/mcp")
	case u.User != nil:
		return errors.New("can't hold a user or a password; send them from secrets")
	case strings.Contains(value, "${"):
		return errors.New("variables are not expanded here; send a token from secrets")
	}
	d.remote.URL, d.remoteHost = value, u.Host
	if u.Scheme == "http" {
		d.remoteHost = "http://" + u.Host
	}
	_, err = rule.ParseTarget(u.Host, rule.DefaultPort(u.Scheme))
	return err
}

func (d *draft) setHeader(name, value string) error {
	if err := CheckHeaderName(name); err != nil {
		return err
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return errors.New("the value has a line break or another control character")
	}
	if strings.Contains(value, "${") {
		return errors.New("variables are not expanded here; send a token from secrets")
	}
	for other := range d.remote.Headers {
		if strings.EqualFold(name, other) {
			return errors.New("is given twice, in different case")
		}
	}
	if d.remote.Headers == nil {
		d.remote.Headers = map[string]string{}
	}
	d.remote.Headers[name] = value
	return nil
}
