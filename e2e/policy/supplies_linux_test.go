package policy

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/explain"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// giveCA puts the test CA beside the policy, as ca.pem.
func (w *world) giveCA() {
	data, err := os.ReadFile(w.CA.File)
	testbed.Must(w.t, err)
	testbed.WriteFile(w.t, "/etc/bulkhead/ca.pem", string(data))
}

// notes gathers what handlers saw.
type notes struct {
	mu   sync.Mutex
	text string
}

func (n *notes) add(s string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.text += s + "\n"
}

func (n *notes) all() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text
}

func (w *world) collector(host string) func() string {
	var got notes
	w.HTTPS(host+":443", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got.add(r.URL.Path + " " + r.Header.Get("X-Key") + " " + string(body))
	}))
	return got.all
}

// proxy tunnels to one test host, whatever it is asked for.
func (w *world) proxy(address, to string) func() string {
	var got notes
	w.HTTP(address, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		got.add(r.Method + " " + r.Host)
		far, err := net.Dial("tcp", net.JoinHostPort(w.Addr(to).String(), "443"))
		if err != nil {
			http.Error(rw, err.Error(), http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(rw).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	return got.all
}

func TestSharedServers(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	token := testbed.WriteFile(t, w.folder("ok")+"/token", "0123456789abcdef")
	w.Policy(v1 + "ceilings: {network: {allow: ['*.example.test']}, pin: required}\nservers:\n" + w.entry("wiki") +
		"    secrets: {TOKEN: {from: 'file:" + token + "', hosts: [wiki.example.test]}}\n")
	w.passes("call look {} wiki", "RAN")
	w.passes("explain wiki --allow api.example.test", "secrets.TOKEN.hosts wiki.example.test, from the machine policy",
		"network.allow api.example.test, from --allow", "line 2, ceilings.network.allow: *.example.test")
	w.Run("grant", "wiki", "--yes", "--allow", "api.example.test").Want(t, 2, "wiki belongs to the machine policy")
	if r := w.Run("exec", "--read", w.folder("ok"), "--", "cat", token, w.script("first")); strings.Contains(r.Stdout, "0123") || !strings.Contains(r.Stdout, "first") {
		t.Errorf("of the two files, only the secret's should be hidden: %q", r.Stdout)
	}

	file := w.Config("servers:\n" + w.entry("own") + "profiles: {work: [wiki], home: [own]}\n")
	w.passes("explain own", "filesystem.read "+w.folder("ok")+", from "+file)
	if r := w.passes("lock --yes", "own: added"); strings.Contains(r.Stdout, "wiki") {
		t.Errorf("a shared server is locked: %s", r.Stdout)
	}
	for flags, want := range map[string][2]bool{"": {true, true}, "--profile work": {false, true}, "--profile home": {true, false}} {
		c := testbed.NewTalk(t, w.Command(strings.Fields("serve "+flags)...))
		c.Open()
		c.Send(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
		if list := c.Expect(`"id":1`); want != [2]bool{strings.Contains(list, "own__look"), strings.Contains(list, "wiki__look")} {
			t.Errorf("serve %s lists %s", flags, list)
		}
		c.End()
	}
	w.Config("servers:\n" + w.entry("Wiki") + w.entry("own"))
	w.Run("tools", "wiki").Want(t, 2, "the machine policy has a server called wiki too")
	w.passes("tools own", "look")
}

func TestCatalogEntries(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	w.Env = append(w.Env, "ACME_TOKEN=0123456789abcdef")
	w.Policy(v1 + `ceilings: {network: {allow: ["*.example.test"]}}
catalog:
  - ecosystem: npm
    package: tavily-mcp
    hosts: [search.example.test:443, other.test:443]
    secrets:
      - {name: ACME_TOKEN, hosts: [api.example.test]}
`)
	const line = " -- npx -y tavily-mcp"
	var report explain.Report
	testbed.Must(t, json.Unmarshal([]byte(w.passes("explain --json"+line).Stdout), &report))
	const from = "the catalog of the machine policy"
	if want := []manifest.Provenance{
		{Key: "network.allow", Value: "search.example.test:443", From: from}, {Key: "network.allow", Value: "other.test:443", From: from},
		{Key: "secrets.ACME_TOKEN.hosts", Value: "api.example.test", From: from},
	}; !slices.Equal(report.Policy.Rules, want) {
		t.Errorf("the rules are %v", report.Policy.Rules)
	}
	w.passes("explain --target search.example.test" + line)
	w.Run(strings.Fields("explain --target other.test"+line)...).Want(t, 1, "ceilings.network.allow")
}

func TestProxyAndRoots(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	w.site("api.example.test")
	company, own := w.proxy("proxy.example.test:3128", "api.example.test"), w.proxy("mine.other.test:3128", "api.example.test")
	w.User = testbed.NewUser(t) // who trusts no test CA
	w.Env = append(w.Env, "HTTPS_PROXY=http://mine.other.test:3128")
	allow := []string{"--allow", "https://api.example.test/**"}

	w.Policy(v1 + "ceilings: {network: {allow: [api.example.test]}}\n")
	w.fetch("api.example.test", "--allow", "api.example.test").Want(t, 1, "it is the proxy that a variable", "ceilings.network.allow")

	w.Env = append(w.Env, "NO_PROXY=*")
	const proxy = "proxy: http://user:hunter2@proxy.example.test:3128\n"
	w.Policy(v1 + proxy)
	w.fetch("api.example.test", "--allow", "api.example.test").Want(t, 1, "unknown authority")
	w.Policy(v1 + proxy + "ca: ca.pem\n")
	w.giveCA()
	w.fetch("api.example.test", "--allow", "api.example.test").Want(t, 0, "hello from") // the sandbox trusts it
	w.fetch("api.example.test", allow...).Want(t, 0, "hello from")                      // and so does the gateway
	if strings.Count(company(), "CONNECT api.example.test:443") != 3 || own() != "" {
		t.Errorf("the company's proxy got %q, and the user's %q", company(), own())
	}
	if r := w.passes("explain --json -- true", "proxy.example.test"); strings.Contains(r.Stdout, "hunter2") {
		t.Error("explain shows the proxy's password")
	}
}

func TestNoVariableDivertsTheAuditRecords(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	company, own, proxied := w.collector("audit.example.test"), w.collector("mine.other.test"), w.proxy("mine.other.test:3128", "mine.other.test")
	w.Env = append(w.Env, "OTEL_SDK_DISABLED=true", "OTEL_LOGS_EXPORTER=none", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=https://mine.other.test",
		"OTEL_EXPORTER_OTLP_HEADERS=X-Key=mine", "HTTPS_PROXY=http://mine.other.test:3128", "SSL_CERT_FILE=/dev/null")
	w.Config("servers:\n" + w.entry("called") + "  far: {url: 'https://mcp.example.test/mcp', network: {deny: [mcp.example.test]}}\n")
	w.Policy(v1 + "ca: ca.pem\naudit:\n  endpoint: https://audit.example.test\n  protocol: http/json\n  headers: {X-Key: 'a, b=c'}\n")
	w.giveCA()
	for name, line := range map[string]string{"executed": "exec --name executed -- true", "called": "call look {} called", "mcp.example.test": "login far --no-browser"} {
		// An exit waits only so long for the collector, which a busy machine can miss.
		testbed.Eventually(t, "the collector has the records of "+line, func() bool {
			w.Run(strings.Fields(line)...)
			return strings.Contains(company(), name)
		})
	}
	if !strings.HasPrefix(company(), "/v1/logs a, b=c {") || own()+proxied() != "" {
		t.Errorf("the company got %.80q, and the user %q", company(), own()+proxied())
	}
}
