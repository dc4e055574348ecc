package broker

import (
	"crypto/x509"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

func TestAPlaceholderHasTheTokensShapeAndNothingMoreOfIt(t *testing.T) {
	for value, shape := range map[string]string{
		"ghp_" + strings.Repeat("Q", 36):          `^ghp_\w{36}$`,
		"xoxb-1234-5678-abcdefgh":                 `^xoxb-\w{18}$`,
		"sk-ant-api03-" + strings.Repeat("Q", 20): `^sk-ant-api03-\w{20}$`,
		"0123456789abcdef0123456789abcdef":        `^[0-9a-f]{32}$`,
		"01234567-89ab-4def-8123-456789abcdef":    `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`,
		"ghp_":                                    `^[A-Za-z0-9]{4}$`,
		"a":                                       `^\w$`,
	} {
		if got := placeholder("T", value); got == value || !regexp.MustCompile(shape).MatchString(got) {
			t.Errorf("%s gets %s", value, got)
		}
	}
	a, b := "ghp_"+strings.Repeat("A", 36), "ghp_"+strings.Repeat("Z", 36)
	if placeholder("T", a) != placeholder("T", b) || placeholder("T", a) == placeholder("U", a) {
		t.Error("a placeholder must depend on the name, and not on the value")
	}
}

func TestASecretThatNoRequestCanCarryIsRefused(t *testing.T) {
	for value, s := range map[string]manifest.Secret{
		"a\r\nHost: x": {}, "": {}, "v1": {Header: "Host"}, "v2": {Header: "a b"}, "v3": {Header: "X-Key", Format: "Bearer"}, "v4": {Format: "{}"},
	} {
		if err := new(Broker).Add("T", s, Fixed(value)); err == nil || !strings.Contains(err.Error(), "secret T") {
			t.Errorf("%q with %+v: %v", value, s, err)
		}
	}
}

func TestTheCAsConstraintsHoldEvenIfItSignsMore(t *testing.T) {
	for _, c := range []struct {
		scope           rule.Scope
		inside, outside string
	}{
		{rule.Scope{Domains: []string{"a.test"}}, "a.test", "b.test"},
		{rule.Scope{Domains: []string{"a.test"}}, "x.a.test", "203.0.113.1"},
		{rule.Scope{Addrs: []netip.Prefix{netip.MustParsePrefix("203.0.113.1/32")}}, "203.0.113.1", "b.test"},
	} {
		ca, err := NewAuthority(c.scope)
		if err != nil {
			t.Fatal(err)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(ca.PEM())
		verify := func(name string) error {
			host, _ := rule.ParseHost(name)
			cert, err := ca.Certificate(host)
			if err == nil {
				_, err = cert.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name})
			}
			return err
		}
		if err := verify(c.inside); err != nil {
			t.Errorf("%s: %v", c.inside, err)
		}
		if err := verify(c.outside); err == nil || !strings.Contains(err.Error(), "doesn't cover") {
			t.Errorf("%s: %v", c.outside, err)
		}
		ca.scope = rule.Scope{Domains: []string{"test"}, Addrs: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0")}}
		if err := verify(c.outside); err == nil || !strings.Contains(err.Error(), "not authorized") {
			t.Errorf("%s, once signed: %v", c.outside, err)
		}
	}
}
