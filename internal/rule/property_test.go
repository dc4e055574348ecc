package rule

import (
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// A small alphabet makes rules and targets meet often.
var (
	anyName = rapid.StringMatching(`([ab]{1,2}\.){1,3}test`)
	anyHost = rapid.OneOf(anyName, rapid.SampledFrom([]string{"localhost", "127.0.0.1", "[::1]", "10.0.0.1", "203.0.113.1", "[fd00::1]"}))
	anyRule = rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom([]string{"%s:80", "%s:443", "%s:80-443", "GET https://%s/a/**", "http://%s/*"}).Draw(t, "form")
		return fmt.Sprintf(form, rapid.OneOf(anyHost, rapid.Map(anyName, func(s string) string { return "*." + s })).Draw(t, "host"))
	})
	anyRules   = rapid.SliceOfN(rapid.Map(anyRule, func(s string) string { return "allow " + s }), 0, 4)
	anyRequest = rapid.Custom(func(t *rapid.T) Request {
		tls := rapid.Bool().Draw(t, "tls")
		port := map[bool]string{false: ":80", true: ":443"}[tls]
		return Request{target(t, anyHost.Draw(t, "host")+port), tls, rapid.SampledFrom([]string{"GET", "PUT"}).Draw(t, "method"), rapid.StringMatching(`(/[ab]){1,3}`).Draw(t, "path")}
	})
)

func TestDenyWins(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		rules, denied, req := anyRules.Draw(t, "rules"), anyRule.Draw(t, "denied"), anyRequest.Draw(t, "request")
		if policy(t, append(rules, "deny "+denied)...).Request(req).Allowed &&
			(!policy(t, rules...).Request(req).Allowed || policy(t, "allow "+denied).Request(req).Allowed) {
			t.Fatal("a deny rule widened the policy, or lost")
		}
	})
}

func TestNothingIsAllowedThatNoSingleRuleAllows(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		rules, req := anyRules.Draw(t, "rules"), anyRequest.Draw(t, "request")
		some := false
		for _, r := range rules {
			some = some || policy(t, r).Request(req).Allowed
		}
		if policy(t, rules...).Request(req).Allowed && !some {
			t.Fatal("rules together allow more than each")
		}
	})
}

func TestFollowingTheRemedyAllowsIt(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		rules, req := anyRules.Draw(t, "rules"), anyRequest.Draw(t, "request")
		v := policy(t, rules...).Request(req)
		if v.Allowed {
			return
		}
		remedy := strings.TrimSuffix(strings.TrimPrefix(v.Remedy, "to allow it: add --allow "), " to the command line")
		if after := policy(t, append(rules, "allow "+strings.Trim(remedy, "'"))...).Request(req); !after.Allowed {
			t.Fatalf("%+v\nthen %+v", v, after)
		}
	})
}

func TestAWildcardMatchesWholeLabelsInAnySpelling(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		domain, name := anyName.Draw(t, "domain"), anyName.Draw(t, "name")
		spell := rapid.SampledFrom([]func(string) string{strings.ToUpper, strings.ToLower, func(s string) string { return s + "." }})
		p := policy(t, "allow *."+spell.Draw(t, "rule's")(domain))
		if got := p.Connect(target(t, spell.Draw(t, "target's")(name))).Allowed; got != strings.HasSuffix("."+name, "."+domain) {
			t.Fatalf("allowed: %v", got)
		}
	})
}

func TestAnAddressKeepsItsClassInsideIPv6(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		b := [4]byte(rapid.SliceOfN(rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte{10, 100, 127, 168, 169, 172, 192, 254})), 4, 4).Draw(t, "bytes"))
		addr := netip.AddrFrom4(b)
		if (addr.IsPrivate() || addr.IsLoopback() || addr.IsLinkLocalUnicast() || addr.IsMulticast()) && Classify(addr) == Outside {
			t.Fatal("it counts as outside")
		}
		for _, form := range []string{"::ffff:%x:%x", "64:ff9b::%x:%x", "2002:%x:%x::1"} {
			if wrapped := netip.MustParseAddr(fmt.Sprintf(form, b[:2], b[2:])); Classify(wrapped) != Classify(addr) {
				t.Fatalf("%s is %s", wrapped, Classify(wrapped))
			}
		}
	})
}

// escapes reports whether a server that decodes and cleans in any usual way would leave /a/.
func escapes(p string) bool {
	for range 4 {
		if clean := path.Clean(strings.ReplaceAll(p, `\`, "/")); clean != "/a" && !strings.HasPrefix(clean, "/a/") && !strings.HasPrefix(clean, "/%") {
			return true
		}
		next, err := url.PathUnescape(p)
		if err != nil {
			break
		}
		p = next
	}
	return false
}

func TestNoSpellingOfAPathLeavesItsRule(t *testing.T) {
	p := policy(t, "allow https://a.test/a/**")
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"/", "/", "a", "b", ".", "..", "%2e", "%2f", "%5c", `\`, "%25", "2e", "2f", ";"}), 0, 8)
	testbed.Property(t, func(t *rapid.T) {
		req := Request{target(t, "a.test"), true, "GET", "/a/" + strings.Join(pieces.Draw(t, "pieces"), "")}
		if p.Request(req).Allowed && escapes(req.Path) {
			t.Fatalf("%s is allowed", req.Path)
		}
	})
}

func FuzzRule(f *testing.F) {
	for _, seed := range [][2]string{
		{"*.example.com:443", "a.example.com:443"}, {"10.0.0.0/8:1-9", "10.0.0.1:2"}, {"[fd00::]/8", "[fd00:ec2::254]:80"}, {"localhost:80", "http://[::1]/"},
		{"GET,HEAD https://bücher.test/a/*/**", "HEAD https://xn--bcher-kva.test/a/%2e%2e/b"}, {"::ffff:0:0/96", "0x7f.1"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, question string) {
		if h, err := ParseHost(question); err == nil {
			if again, err := ParseHost(h.String()); err != nil || again != h {
				t.Fatalf("%q is read as %q, and that as %q: %v", question, h, again, err)
			}
		}
		req, isURL, err := ParseQuestion(question)
		if _, ruleErr := Parse(text); ruleErr != nil || err != nil {
			return
		}
		if !isURL {
			req.TLS, req.Method, req.Path = true, "GET", "/"
		}
		if policy(t, "allow "+text).Request(req).Allowed && req.Target.Host.Metadata() {
			t.Fatal("a metadata endpoint is open")
		}
		if policy(t, "allow "+text, "deny "+text).Request(req).Allowed {
			t.Fatal("deny lost")
		}
	})
}
