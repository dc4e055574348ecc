package mcpregistry

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// The addresses here are data: nothing is dialled.
func TestWhereARegistryMayBe(t *testing.T) {
	for c, want := range map[string]string{
		"https 203.0.113.7": "", "http 10.0.0.7": "", "http 203.0.113.7": rule.CodeInClear, "https 169.254.169.254": rule.CodeMetadata,
	} {
		scheme, addr, _ := strings.Cut(c, " ")
		target, err := rule.ParseTarget("registry.test", rule.DefaultPort(scheme))
		testbed.Must(t, err)
		if v := (keeper{}).Order(target, scheme == "http").Screen(netip.MustParseAddr(addr), nil); v.Allowed != (want == "") || v.Code != want {
			t.Errorf("%s: %+v", c, v)
		}
	}
}

func TestATokenWithALineBreakIsNotSent(t *testing.T) {
	r := testbed.NewMCPRegistry(t, testbed.RegistryOptions{Authorization: "Bearer token-0123456789"})
	r.Publish(weather, "1.0.0", "")
	c := Client{Registry: config.Registry{URL: r.URL}, Dirs: dirs.Under(t.TempDir(), "")}
	c.Registry.Token = &manifest.Source{Kind: manifest.Given, Value: "token-0123456789\nX-More: 1"}
	if _, err := c.Get(t.Context(), weather); !strings.Contains(fmt.Sprint(err), "line break") || len(r.Requests()) > 0 {
		t.Fatalf("%v, after %v", err, r.Requests())
	}
	c.Registry.Token.Value = "token-0123456789"
	_, err := c.Get(t.Context(), weather)
	testbed.Must(t, err)
}
