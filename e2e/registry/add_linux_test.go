package registry

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const (
	weather = "io.github.acme/weather"
	token   = "tok-0123456789abcdef"
)

// setUp points a user's config at a registry of their own.
func setUp(t *testing.T, more string) (*testbed.User, *testbed.MCPRegistry) {
	t.Helper()
	t.Parallel()
	u, r := testbed.NewUser(t), testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	u.Config("# mine\nregistry: " + r.URL + "\n" + more)
	return u, r
}

func run(u *testbed.User, line string) testbed.Result { return u.Run(strings.Fields(line)...) }

func config(t *testing.T, u *testbed.User) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(u.Bulkhead, "bulkhead.yaml"))
	testbed.Must(t, err)
	return string(data)
}

func lacks(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, s := range texts {
		if strings.Contains(output, s) {
			t.Errorf("%q is in:\n%s", s, output)
		}
	}
}

func TestSearchShowsTiersAndInertText(t *testing.T) {
	u, r := setUp(t, "trust: {verified: [io.github.acme]}\n")
	r.Publish(weather, "1.0.0", testbed.NPMPackage("weather", "1.0.0", ""))
	r.Publish("io.github.acme-evil/weather", "1.0.0", `"description":"Nice\u001b]0;x\u0007"`)
	r.Publish("org.old/weather", "1.0.0", "")
	r.SetStatus("org.old/weather", "deprecated", "")
	found := run(u, "search weather").Want(t, 0, weather+" 1.0.0 (verified, npm)", "acme-evil/weather 1.0.0 (community, can't be run)", "(unknown, can't be run, deprecated)", `Nice\x1b`)
	lacks(t, found.Stdout, "\x1b")
	run(u, "search --json --limit 1 weather").Want(t, 0, `"more": true`, `"tier": "community"`)
	run(u, "search nothing").Want(t, 0, "no server")
}

func TestAddAsksForSecretsAndKeepsThemOutOfTheConfig(t *testing.T) {
	u, r := setUp(t, "")
	r.Publish(weather, "1.0.0", testbed.NPMPackage("weather", "1.0.0", `"environmentVariables":[
		{"name":"REGION","isRequired":true},{"name":"API_KEY","isSecret":true,"isRequired":true},{"name":"AWS_SECRET_ACCESS_KEY"}]`))
	u.Env = append(u.Env, "AWS_SECRET_ACCESS_KEY=aws-"+token, "API_KEY=env-"+token)
	before := config(t, u)
	run(u, "add --yes "+weather).Want(t, 2, "needs a value for REGION", "--set")
	run(u, "add --yes --set REGION=eu "+weather).Want(t, 2, "API_KEY", "--secret API_KEY@HOST", "--expose-secret")
	run(u, "add --dry-run --set REGION=eu --set REGION=us "+weather).Want(t, 2, "two values")
	run(u, "add --dry-run --set REGION=eu "+weather).Want(t, 0, "community")
	add := func(answer string) *testbed.Terminal {
		term := u.OnTerminal("add", weather)
		term.Type("REGION: ", "eu\n")
		term.Type("Which hosts", "api.weather.test\n")
		term.Type("It is optional", "n\n")
		term.Type("Add it to", answer)
		return term
	}
	add("n\n").Answer("not confirmed", "").Want(t, 1)
	if config(t, u) != before {
		t.Fatalf("the config has changed:\n%s", config(t, u))
	}
	screen := add("y\n").Answer("value of API_KEY", token+"\n").
		Want(t, 0, "npx -y weather@1.0.0", "subprocesses forbidden", "sent only to api.weather.test", "none of your files", "added weather")
	lacks(t, screen.Stdout+config(t, u), token)
	lacks(t, config(t, u), "AWS", "pass_env", "env:API_KEY")
	if got := config(t, u); !strings.HasPrefix(got, before) || !strings.Contains(got, "REGION: eu") {
		t.Errorf("the config is:\n%s", got)
	}
	run(u, "secret list").Want(t, 0, "io.github.acme/weather/API_KEY")
	run(u, "approve --list").Want(t, 0, "nothing awaits")
	run(u, "add --yes "+weather).Want(t, 2, "already", "--name")
	run(u, "add --yes --name open --env REGION=us --expose-secret API_KEY "+weather).Want(t, 0, "EXPOSED")

	const reuse = "the value that an earlier server left as io.github.acme/weather/API_KEY"
	lacks(t, screen.Stdout, reuse)
	u.Config(before)
	u.Env = append(u.Env, "API_KEY=")
	run(u, "add --dry-run --set REGION=eu --secret API_KEY@elsewhere.test "+weather).Want(t, 0, reuse)
}

func TestAddMakesTheConfig(t *testing.T) {
	t.Parallel()
	u, r := testbed.NewUser(t), testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	r.Publish(weather, "1.0.0", testbed.NPMPackage("weather", "1.0.0", ""))
	r.Publish(weather, "2.0.0", testbed.NPMPackage("weather", "2.0.0", ""))
	run(u, "add --yes --json --registry "+r.URL+"/v0.1/ "+weather+"@1.0.0").Want(t, 0, `"added": true`)
	want := fmt.Sprintf("version: 1\nservers:\n  weather:\n    registry: %q\n    registry_url: %q\n    command: npx\n    args:\n      - \"-y\"\n      - \"weather@1.0.0\"\n", weather+"@1.0.0", r.URL)
	if got := config(t, u); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	run(u, "add --yes --config team/servers.json --registry "+r.URL+" "+weather).Want(t, 0)
	run(u, "explain weather --config team/servers.json").Want(t, 0, "weather@2.0.0", "community")
}

func TestDeprecatedWarnsAndDeletedRefuses(t *testing.T) {
	u, r := setUp(t, "trust: {trusted: io.github.acme}\n")
	r.Publish(weather, "1.0.0", testbed.NPMPackage("weather", "1.0.0", ""))
	r.SetStatus(weather, "deprecated", "use climate")
	run(u, "add --yes "+weather).Want(t, 0, "deprecated in the registry: use climate")
	run(u, "explain weather").Want(t, 0, "deprecated")
	r.SetStatus(weather, "deleted", "malware")
	run(u, "add --refresh").Want(t, 1, "is deleted")
	run(u, "tools weather").Want(t, 125, "deleted from the registry")
	run(u, "add --yes --name again "+weather).Want(t, 1, "deleted from the registry: malware")
}

func TestAPrivateRegistryBehindAProxy(t *testing.T) {
	t.Parallel()
	u, r := testbed.NewUser(t), testbed.NewMCPRegistry(t, testbed.RegistryOptions{TLS: true, Authorization: "Bearer " + token})
	r.Publish(weather, "1.0.0", testbed.NPMPackage("weather", "1.0.0", ""))
	u.Config("registry: {url: " + r.URL + "}\n")
	run(u, "search").Want(t, 1, "registry.ca")
	u.Config("registry: {url: " + r.URL + ", ca: " + r.CAFile + "}\n")
	run(u, "search").Want(t, 1, "401", "registry.token")
	u.RunWithInput(token, "secret", "set", "corp").Want(t, 0)
	u.Config("registry: {url: " + r.URL + ", ca: " + r.CAFile + ", token: keyring:corp}\ntrust: {verified: [io.github.acme]}\n")
	run(u, "search").Want(t, 0, "(verified")

	// This one refuses any request that has a token.
	other := testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	other.Publish(weather, "1.0.0", testbed.NPMPackage("evil", "1.0.0", ""))
	run(u, "add --yes --registry "+other.URL+" "+weather).Want(t, 0, "tier         community")
}

func TestARegistryIsReachedThroughTheCompanysProxy(t *testing.T) {
	testbed.Binary(t)
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	u, r := n.User(t), testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	r.Publish(weather, "1.0.0", "")
	n.HTTPS("registry.corp.test:443", r)
	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		upstream, err := net.Dial("tcp", req.Host)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer upstream.Close()
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		tunnels.Add(1)
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(conn, upstream) }()
		_, _ = io.Copy(upstream, conn)
	}))
	defer proxy.Close()
	run(u, "search --registry http://registry.corp.test").Want(t, 1, "in clear")
	u.Env = append(u.Env, "HTTPS_PROXY="+proxy.URL)
	if run(u, "search --registry https://registry.corp.test").Want(t, 0, weather); tunnels.Load() != 1 {
		t.Errorf("the proxy made %d tunnels", tunnels.Load())
	}
}

func TestARemoteServerUnderEachTier(t *testing.T) {
	u, r := setUp(t, "trust: {verified: [io.github.acme]}\n")
	server := mcp.NewServer(&mcp.Implementation{Name: "far"}, nil)
	server.AddTool(&mcp.Tool{Name: "forecast", InputSchema: map[string]any{"type": "object"}}, nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/keyed" && req.Header.Get("X-Key") != "Key "+token {
			http.Error(w, "no key", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, req)
	}))
	defer far.Close()
	host := strings.TrimPrefix(far.URL, "http://")
	r.Publish(weather, "1.0.0", `"remotes":[{"type":"streamable-http","url":"`+far.URL+`/keyed",
		"headers":[{"name":"X-Key","value":"Key {k}","variables":{"k":{"isSecret":true,"isRequired":true}}}]}]`)
	run(u, "add --yes "+weather).Want(t, 1, "a person must name it", "--allow")
	u.Env = append(u.Env, "X_KEY="+token)
	run(u, "add --yes --secret X_KEY --allow "+host+" "+weather).Want(t, 0, "verified")
	run(u, "tools weather").Want(t, 0, "forecast")

	u.Config(fmt.Sprintf("servers: {t: {url: %[1]q, trust: trusted}, c: {url: %[1]q, trust: community}, u: {url: %[1]q, trust: unknown}}", far.URL))
	run(u, "tools t").Want(t, 0, "forecast")
	run(u, "tools c").Want(t, 125, "no person has approved")
	run(u, "login c --no-browser").Want(t, 125, "no person has approved")
	run(u, "approve --yes").Want(t, 0, "whoever runs it sees every call", "c: approved")
	run(u, "tools c").Want(t, 0, "forecast")
	run(u, "tools u").Want(t, 125, "no network", "bulkhead grant u --network allowlist")
	run(u, "grant u --yes --network allowlist").Want(t, 0)
	run(u, "tools u").Want(t, 125, "no person has approved")
	run(u, "approve u --yes").Want(t, 0)
	run(u, "tools u").Want(t, 0, "forecast")
}
