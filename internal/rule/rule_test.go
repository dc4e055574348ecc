package rule

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Every address in this package's tests is data. Nothing is dialled.

// build reads entries such as "allow x", "deny x", "private x", "secret x" and "mode x".
func build(entries ...string) *manifest.Manifest {
	m := &manifest.Manifest{Name: "s", Network: manifest.Network{Mode: manifest.Allowlist}, Secrets: map[string]manifest.Secret{}}
	for _, entry := range entries {
		switch kind, value, _ := strings.Cut(entry, " "); kind {
		case "allow":
			m.Network.Allow = append(m.Network.Allow, value)
		case "deny":
			m.Network.Deny = append(m.Network.Deny, value)
		case "private":
			m.Network.Private = append(m.Network.Private, value)
		case "secret":
			m.Secrets["T"] = manifest.Secret{Hosts: append(m.Secrets["T"].Hosts, value)}
		case "mode":
			m.Network.Mode = manifest.Mode(value)
		}
	}
	return m
}

func policy(t interface{ Fatal(...any) }, entries ...string) *Policy {
	p, err := Compile(build(entries...))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func target(t interface{ Fatal(...any) }, s string) Target {
	parsed, err := ParseTarget(s, 443)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestVerdicts(t *testing.T) {
	const ok = CodeAllowed
	for rules, cases := range map[string]map[string]string{
		"mode none":             {"a.test:443": CodeNoNetwork, "localhost:80": CodeInward},
		"mode allowlist":        {"a.test:443": CodeNotAllowed, "203.0.113.1:443": CodeNotAllowed},
		"allow A.Example.TEST.": {"a.example.test:22": ok, "A.EXAMPLE.test.:1": ok, "b.a.example.test": CodeNotAllowed, "example.test": CodeNotAllowed},
		"allow a.test:443":      {"a.test:443": ok, "https://a.test/..": ok, "a.test:444": CodeNotAllowed, "http://a.test": CodeNotAllowed},
		"allow *.a.test:80-81":  {"a.test:80": ok, "x.y.a.test:81": ok, "xa.test:80": CodeNotAllowed, "a.test.evil.test:80": CodeNotAllowed, "a.test:82": CodeNotAllowed},
		"allow .a.test":         {"a.test:1": ok, "x.a.test:1": ok, "xa.test:1": CodeNotAllowed},
		"allow BÜCHER.test":     {"xn--bcher-kva.test": ok, "bücher。test": ok, "bucher.test": CodeNotAllowed},
		"allow localhost:5432": {"localhost:5432": ok, "127.0.0.1:5432": ok, "[::1]:5432": ok, "[::ffff:127.0.0.1]:5432": ok,
			"localhost:5433": CodeInward, "127.0.0.2:5432": CodeInward, "0.0.0.0:5432": CodeInward},
		"allow 127.0.0.1:80": {"localhost:80": ok, "[::1]:80": CodeInward},
		"allow 10.0.0.0/8;deny 10.1.0.0/16:22": {"10.255.0.1:1": ok, "10.1.0.1:23": ok, "10.1.0.1:22": CodeDenied, "11.0.0.0:1": CodeNotAllowed,
			"[64:ff9b::a00:1]:1": CodeInward},
		"allow [fd00::1]:80;allow fd00:1::/32": {"[fd00::1]:80": ok, "[fd00::1]:81": CodeInward, "[fd00:1::5]:81": ok},
		"allow 0.0.0.0/0;allow ::/0": {"203.0.113.1:1": ok, "[2001:db8::1]:1": ok, "10.0.0.1:1": CodeInward, "127.0.0.1:1": CodeInward,
			"localhost:1": CodeInward, "[fd00::1]:1": CodeInward, "a.test": CodeNotAllowed},
		"allow 0.0.0.0/8;allow 2002::/16": {"0.0.0.0:80": CodeInward, "[2002:7f00:1::]:80": CodeInward},
		"allow 169.254.0.0/16;allow 169.254.169.254;allow metadata.google.internal": {"169.254.1.1:80": ok, "169.254.169.254:80": CodeMetadata,
			"http://METADATA.google.internal./": CodeMetadata, "[::ffff:a9fe:a9fe]:80": CodeMetadata},
		"mode all;deny *.bad.test;deny 203.0.113.0/25;deny *.com": {"a.test:25": ok, "203.0.113.128:1": ok, "x.bad.test": CodeDenied, "example.com": CodeDenied,
			"203.0.113.127:1": CodeDenied, "[64:ff9b::cb00:7101]:1": CodeDenied, "192.168.0.1:1": CodeInward, "x.localhost:80": CodeInward},
		"secret a.test":                 {"a.test:443": ok, "http://a.test/": ok, "a.test:22": CodeNotAllowed, "b.a.test": CodeNotAllowed},
		"secret a.test;deny a.test:443": {"a.test:80": CodeDenied},
		"secret a.test;allow a.test;allow GET,head https://a.test/repos/*/x/**": {
			"https://a.test/repos/r/x": ok, "HEAD https://a.test/repos/r/x/y/z?q=../..": ok, "http://a.test/repos/r/x/": ok,
			"https://a.test/repos/r/x/group%2Fproject": ok, "https://a.test/%72epos/r/x/a%2etxt": ok, "https://a.test/repos/100%25/x": ok,
			"POST https://a.test/repos/r/x": CodeRequest, "https://a.test/repos/r/s/x": CodeRequest, "https://a.test/Repos/r/x": CodeRequest,
			"https://a.test/repos/r%2fs/x": CodeRequest, "https://a.test/repos%2fr/x": CodeRequest, `https://a.test/repos/r%5cs/x`: CodeRequest,
			"https://a.test/repos/r%252fs/x": CodeRequest, "https://a.test": CodeRequest, "a.test:22": CodeURLRulesOnly,
			"https://a.test/repos/r/x/../y": CodePath, "https://a.test/repos/r/x/%2e%2E/y": CodePath, "https://a.test/repos/r/x/..%2fy": CodePath,
			"https://a.test/repos/r/x/%252e%252e/y": CodePath, "https://a.test/repos/r/x/..;/y": CodePath, "https://a.test/repos/r/x/..%5cy": CodePath,
			"https://a.test/repos//x": CodePath, "https://a.test/repos/r/x/./y": CodePath, "https://a.test/repos/r/x/%00": CodePath,
			"https://a.test/repos/r/x/%c0%ae%c0%ae": CodePath, "https://a.test/repos/r/x/%25%32%65%25%32%65/y": CodePath, "https://a.test/repos/r/x/%2525252e": CodePath,
		},
		"allow https://a.test/p/g%2Fq/*.tgz;allow http://a.test:8080": {"PUT https://a.test/p/g%2fq/a.tgz": ok, "https://a.test/p/g/q/a.tgz": CodeRequest,
			"https://a.test/p/g%2fq/a;.tgz": CodeRequest, "http://a.test:8080/any/thing": ok, "https://a.test:8080/": CodeRequest},
		"allow a.test;deny GET,DELETE https://a.test/admin/**": {"https://a.test/public": ok, "POST https://a.test/admin": ok,
			"DELETE https://a.test/admin/x": CodeDenied, "HEAD https://a.test/admin": CodeDenied, "https://a.test/ADMIN/": CodeDenied,
			"https://a.test/admin;v=1/x": CodeDenied, "https://a.test/admin%2fx": CodeDenied, "http://a.test:8080/admin": CodeDenied},
		"allow GET http://127.0.0.1:8080/a;allow localhost:8000-9000": {"http://localhost:8080/a": ok, "http://localhost:8080/b": CodeRequest,
			"[::1]:8080": CodeURLRulesOnly, "localhost:8081": ok},
	} {
		p := policy(t, strings.Split(rules, ";")...)
		for question, want := range cases {
			v, err := p.Explain(question)
			if err != nil || v.Code != want || v.Allowed != (want == ok) || v.Reason == "" {
				t.Errorf("with %s, %s: %+v, %v; want %s", rules, question, v, err, want)
			}
		}
	}
}

func TestWhatANameResolvesTo(t *testing.T) {
	own := Own{netip.MustParseAddr("192.0.2.1")}
	for _, c := range []struct{ rules, target, addr, want string }{
		{"allow a.test", "a.test", "203.0.113.1", CodeAllowed},
		{"allow a.test", "a.test", "10.0.0.1", CodeInward},
		{"allow a.test;allow 10.0.0.0/8", "a.test", "10.0.0.1", CodeInward},
		{"allow a.test", "a.test", "192.0.2.1", CodeInward},
		{"allow a.test", "a.test", "64:ff9b::c000:201", CodeInward},
		{"allow a.test;deny 203.0.113.0/24", "a.test", "203.0.113.1", CodeDenied},
		{"allow a.test;private *.a.test", "a.test", "10.0.0.1", CodeAllowed},
		{"allow a.test;private a.test", "a.test", "169.254.169.254", CodeMetadata},
		{"allow a.test:443;private a.test", "a.test", "0.0.0.0", CodeInward},
		{"allow a.test;private a.test", "a.test", "127.0.0.1", CodeInward},
		{"allow a.test:443;private a.test", "a.test", "127.0.0.1", CodeAllowed},
		{"mode all", "192.0.2.1", "192.0.2.1", CodeInward},
		{"allow 192.0.2.1", "192.0.2.1", "192.0.2.1", CodeAllowed},
		{"allow localhost:443", "127.0.0.1", "::1", CodeAllowed},
		{"allow 127.0.0.1:443", "localhost", "::1", CodeInward},
		{"allow localhost:443;secret 127.0.0.1", "localhost", "::1", CodeInward},
		{"secret http://a.test;private a.test", "a.test:80", "10.0.0.1", CodeAllowed},
		{"secret http://a.test;private a.test", "a.test:80", "203.0.113.1", CodeInClear},
	} {
		if v := policy(t, strings.Split(c.rules, ";")...).Address(target(t, c.target), netip.MustParseAddr(c.addr), own); v.Code != c.want {
			t.Errorf("%+v: %+v", c, v)
		}
	}
}

func TestClassesAndTheAddressesJustOutsideThem(t *testing.T) {
	for class, addrs := range map[Class]string{
		Outside: `1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0
			172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 223.255.255.255 198.17.255.255 198.20.0.0 192.0.2.1 198.51.100.1 203.0.113.1
			2001:db8::1 fbff::1 fe7f::1 64:ff9b::cb00:7101 2002:cb00:7101::1 ::ffff:203.0.113.1`,
		Loopback:    "127.0.0.0 127.255.255.255 ::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: ::ffff:0:7f00:1",
		Private:     "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.0 192.168.255.255 2002:c0a8:1::",
		LinkLocal:   "169.254.0.0 169.254.255.255 fe80::1 fe80::1%eth0 febf::1",
		CarrierNAT:  "100.64.0.0 100.127.255.255",
		UniqueLocal: "fc00:: fdff::1",
		Multicast:   "224.0.0.0 239.255.255.255 ff02::1",
		Unspecified: "0.0.0.0 0.255.255.255 :: ::ffff:0.0.0.0",
		Reserved:    "255.255.255.255 198.18.0.1 64:ff9b:1::cb00:7101 2001::1",
		Metadata:    "169.254.169.254 fd00:ec2::254 100.100.100.200 168.63.129.16 64:ff9b::a9fe:a9fe 64:ff9b:1::a9fe:a9fe 2002:a9fe:a9fe::",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if got := Classify(netip.MustParseAddr(addr)); got != class {
				t.Errorf("%s is %s, want %s", addr, got, class)
			}
		}
	}
}

func TestBadEntriesSayWhy(t *testing.T) {
	for entries, want := range map[string]string{
		"allow ": "empty", "allow *": "mode all", "allow *.com": "anyone can register", "allow .co.uk": "anyone can register",
		"allow https://*.com/**": "anyone can register", "allow a.*.test": "stand first", "allow *a.test": "stand first",
		"allow localhost": "needs a port", "allow 127.0.0.0/8": "needs a port", "allow ::1": "needs a port", "allow 0.0.0.0:80": "no destination",
		"allow a.test:0": "not a port", "allow a.test:65536": "not a port", "allow a.test:": "not a port", "allow a.test:9-1": "backwards",
		"allow 10.1.2.3/8": "10.0.0.0/8", "allow 127.1:80": "four decimal", "allow 0x7f000001:80": "four decimal", "allow 010.0.0.1": "four decimal",
		"allow [fe80::1%eth0]:80": "not a host", "allow a..test": "1 to 63", "allow a.test/path": "whole URL", "allow a.test:443/path": "whole URL",
		"allow GET a.test": "whole URL", "allow a.test,b.test": "only letters", "allow ftp://a.test/": "http://", "allow https://u@a.test/": "user name",
		"allow https://a.test/?q": "query", "allow https://a.test/a/../b": "..", "allow https://a.test/a**": "whole segment", "allow G3T https://a.test/": "methods",
		"private 10.0.0.1": "name alone", "private a.test:80": "name alone", "private *.com": "anyone",
		"secret *.github.io": "anyone can get", "secret a.test/x": "no path", "secret 10.0.0.0/8": "no range", "secret postgres://a.test": "exposed",
		"secret http://203.0.113.1": "in clear", "secret http://a.test": "network.private",
		"mode none;allow a.test": "mode is none", "mode none;secret a.test": "mode is none", "mode open": "not a network mode",
	} {
		if err := Check(build(strings.Split(entries, ";")...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", entries, err, want)
		}
	}
}

func TestSecretsGoOnlyToTheirHostsAndNotInClear(t *testing.T) {
	p := policy(t, "mode all", "secret a.test", "secret b.test:8443", "secret http://localhost:8080")
	for _, c := range []struct {
		in, out    string
		tls, given bool
	}{
		{"a.test:80", "a.test:443", true, true}, {"a.test:443", "a.test:443", true, true}, {"b.test:80", "b.test:8443", true, true},
		{"localhost:8080", "localhost:8080", false, true}, {"a.test:8080", "a.test:8080", false, false}, {"x.a.test:80", "x.a.test:80", false, false},
	} {
		out, tls := p.Upstream(target(t, c.in), false)
		if given := len(p.Secrets(Request{Target: out, TLS: tls})) > 0; out.String() != c.out || tls != c.tls || given != c.given {
			t.Errorf("%+v: to %s, TLS %v, secret %v", c, out, tls, given)
		}
	}
	if out, _ := p.Upstream(target(t, "a.test:80"), true); out.Port != 443 {
		t.Error("TLS to port 80 reaches a port that no rule names")
	}
	if p.InClear(target(t, "a.test:443")) {
		t.Error("a secret would go to an https host in clear")
	}
	if scope := p.Intercepted(); !slices.Equal(scope.Domains, []string{"a.test", "b.test"}) || scope.Addrs != nil {
		t.Errorf("intercepted: %+v", scope)
	}
}

func TestARemedyNeverGrantsAWildcardThatTheServerChose(t *testing.T) {
	p := policy(t, "allow GET https://a.test/x")
	for _, req := range []Request{{Method: "DELETE", Path: "/**"}, {Method: "*", Path: "/y"}} {
		req.Target, req.TLS = target(t, "a.test"), true
		if v := p.Request(req); v.Allowed || strings.Contains(v.Remedy, "*") {
			t.Errorf("%+v", v)
		}
	}
}
