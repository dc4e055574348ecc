package remote_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func (a *authority) user(t *testing.T, keys ...string) *testbed.User {
	return configure(testbed.NewUser(t), a.url(), append(keys, "network: {allow: ['"+a.auth.address()+"']}")...)
}

// login runs the command, and visits the page that it prints as a browser would.
func login(t *testing.T, u *testbed.User, args ...string) testbed.Result {
	t.Helper()
	return logIn(t, u, append([]string{"login", "far", "--no-browser"}, args...)...)
}

func logIn(t *testing.T, u *testbed.User, args ...string) testbed.Result {
	t.Helper()
	cmd := u.Command(args...)
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	pipe, err := cmd.StderrPipe()
	testbed.Must(t, err)
	testbed.Must(t, cmd.Start())
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		fmt.Fprintln(&stderr, lines.Text())
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, "http") {
			visit(t, page, http.StatusOK)
		}
	}
	_ = cmd.Wait()
	return testbed.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

func visit(t *testing.T, page string, status int) {
	t.Helper()
	resp, err := http.Get(page)
	testbed.Must(t, err)
	resp.Body.Close()
	if resp.StatusCode != status {
		t.Fatalf("%s: %s", page, resp.Status)
	}
}

func TestLoginLife(t *testing.T) {
	a := newAuthority(t)
	u := a.user(t)
	echo(u).Want(t, 1, "to log in: bulkhead login far")
	loggedIn := login(t, u).Want(t, 0, "logged in to far", "scope=read&")
	r := u.Run("call", "headers", "{}", "far").Want(t, 0, "Bearer [secret]")
	if shown := fmt.Sprint(loggedIn, r, u.Audit(), u.Run("secret", "list").Want(t, 0, "oauth:far")); strings.Contains(shown, "access-") || strings.Contains(shown, "refresh-") {
		t.Errorf("a token is shown: %s", shown)
	}

	a.change(func() { a.needScope = "write" })
	echo(u).Want(t, 1, "bulkhead login far --scope write")
	login(t, u, "--scope", "write").Want(t, 0, "scope=read+write&")
	echo(u).Want(t, 0, echoed)

	a.change(func() { clear(a.access); clear(a.refresh) })
	echo(u).Want(t, 1, "invalid_grant", "bulkhead login far")
	login(t, u, "--scope", "write").Want(t, 0)
	u.Run("login", "far", "--logout").Want(t, 0, "logged out")
	echo(u).Want(t, 1, "bulkhead login far")
}

func TestTokensAreBoundToTheURL(t *testing.T) {
	a := newAuthority(t)
	u := a.user(t)
	login(t, u).Want(t, 0)
	echo(u).Want(t, 0, echoed)
	echo(configure(u, a.far.URL+"/another")).Want(t, 1, "bulkhead login far")
}

func TestProcessesShareOneRefresh(t *testing.T) {
	for name, expire := range map[string]bool{"on expiry": true, "on a refusal": false} {
		t.Run(name, func(t *testing.T) {
			a := newAuthority(t)
			u := a.user(t)
			if expire {
				a.change(func() { a.tokenMeta = object{"expires_in": "0.001"} })
			}
			login(t, u).Want(t, 0)
			if a.change(func() { a.tokenMeta = nil }); !expire {
				a.change(func() { clear(a.access) })
			}
			results := make([]testbed.Result, 6)
			var wg sync.WaitGroup
			for i := range results {
				wg.Go(func() { results[i] = echo(u) })
			}
			wg.Wait()
			for _, r := range results {
				r.Want(t, 0, echoed)
			}
			a.change(func() {
				if a.refreshes != 1 {
					t.Errorf("%d refreshes, want 1", a.refreshes)
				}
			})
		})
	}
}

func TestAnOutageAsksForNoNewLogin(t *testing.T) {
	a := newAuthority(t)
	u := a.user(t)
	login(t, u).Want(t, 0)
	a.change(func() { clear(a.access) })
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }
	}
	for name, outage := range map[string]http.HandlerFunc{
		"a time-out":       answer(http.StatusRequestTimeout, ""),
		"a rate limit":     answer(http.StatusTooManyRequests, `{"error":"invalid_request"}`),
		"a crash":          answer(http.StatusInternalServerError, `{"error":"unknown"}`),
		"a captive portal": answer(http.StatusOK, "<html>"),
		"a firewall":       answer(http.StatusForbidden, "<html>"),
		"maintenance":      answer(http.StatusBadRequest, `{"error":"temporarily_unavailable"}`),
		"a hang-up":        func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		a.change(func() { a.outage = outage })
		if r := echo(u).Want(t, 1); strings.Contains(r.Stderr, "to log in") {
			t.Errorf("%s: %s", name, r.Stderr)
		}
	}
	a.change(func() { a.outage = nil })
	echo(u).Want(t, 0, echoed)

	a.change(func() { a.outage = answer(http.StatusServiceUnavailable, "") })
	login(t, u).Want(t, 1, "503", "try again")
}

func TestARegisteredClient(t *testing.T) {
	a := newAuthority(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	free.Close()
	a.change(func() {
		a.meta = object{"registration_endpoint": ""}
		a.clients["app"] = registration{"s3cret", "http://" + free.Addr().String() + "/callback"}
	})
	login(t, a.user(t)).Want(t, 1, "oauth.client_id")
	u := a.user(t, fmt.Sprintf("oauth: {client_id: app, client_secret: env:APP_SECRET, scopes: [mine], callback_port: %d}", free.Addr().(*net.TCPAddr).Port))
	u.Env = append(u.Env, "APP_SECRET=s3cret")
	login(t, u).Want(t, 0, "scope=mine&")
	a.change(func() { clear(a.access) })
	echo(u).Want(t, 0, echoed)

	other := newAuthority(t)
	a.change(func() { a.resourceMeta = object{"authorization_servers": []string{other.issuer()}} })
	login(t, configure(u, a.url(), "oauth: {client_id: app}", "network: {allow: ['"+other.auth.address()+"']}")).Want(t, 1, "oauth.client_id belongs to")
}

func TestLoginRefusals(t *testing.T) {
	inward := serve(t, http.NotFoundHandler())
	for name, c := range map[string]struct {
		change func(*authority)
		want   string
	}{
		"another resource":    {func(a *authority) { a.resourceMeta = object{"resource": "https://bank.example/mcp"} }, "another resource"},
		"a sibling resource":  {func(a *authority) { a.resourceMeta = object{"resource": a.far.URL + "/mc"} }, "another resource"},
		"a fragment":          {func(a *authority) { a.resourceMeta = object{"resource": a.url() + "#x"} }, "another resource"},
		"another issuer":      {func(a *authority) { a.meta = object{"issuer": "https://honest.example"} }, "claims another issuer"},
		"no PKCE":             {func(a *authority) { a.meta = object{"code_challenge_methods_supported": []string{"plain"}} }, "PKCE"},
		"a page not HTTP":     {func(a *authority) { a.meta = object{"authorization_endpoint": "file://host/etc/passwd"} }, "http or https"},
		"a mixed-up answer":   {func(a *authority) { a.answer = url.Values{"iss": {a.issuer() + "/"}} }, "comes from the issuer"},
		"an answer of no one": {func(a *authority) { a.answer = url.Values{"iss": nil} }, "comes from the issuer"},
		"denied":              {func(a *authority) { a.answer = url.Values{"error": {"access_denied\x1b[2J"}} }, `access_denied\x1b[2J`},
		"inward discovery":    {func(a *authority) { a.resourceMeta = object{"authorization_servers": []string{inward.URL}} }, "blocked " + inward.address()},
		"inward page":         {func(a *authority) { a.meta = object{"authorization_endpoint": inward.URL} }, "blocked " + inward.address()},
		"inward registration": {func(a *authority) { a.meta = object{"registration_endpoint": inward.URL} }, "blocked " + inward.address()},
		"inward tokens":       {func(a *authority) { a.meta = object{"token_endpoint": inward.URL} }, "blocked " + inward.address()},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAuthority(t)
			a.change(func() { c.change(a) })
			login(t, a.user(t)).Want(t, 1, c.want)
			if a.auth.saw("/token") || inward.saw("") {
				t.Error("a request was sent that should not have been")
			}
		})
	}
}

func TestTheBrowserIsOpenedAndStrangersAreIgnored(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the browser here is a shell script")
	}
	u := newAuthority(t).user(t)
	browser := testbed.WriteFile(t, filepath.Join(u.Home, "my browser"), "#!/bin/sh\nprintf %s \"$1\" >page.new && mv page.new page\n")
	testbed.Must(t, os.Chmod(browser, 0o700))
	u.Env = append(u.Env, "BROWSER="+browser)
	cmd := u.Command("login", "far")
	testbed.Must(t, cmd.Start())
	var page []byte
	testbed.Eventually(t, "the browser is opened", func() bool { page, _ = os.ReadFile(filepath.Join(u.Dir, "page")); return page != nil })
	parsed, err := url.Parse(string(page))
	testbed.Must(t, err)
	visit(t, parsed.Query().Get("redirect_uri")+"?code=planted&state=guess", http.StatusBadRequest)
	visit(t, string(page), http.StatusOK)
	testbed.Must(t, cmd.Wait())
	echo(u).Want(t, 0, echoed)
}

func TestServePicksUpALogin(t *testing.T) {
	u := newAuthority(t).user(t)
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: u.Command("serve")}, nil)
	testbed.Must(t, err)
	defer session.Close()
	works := func() bool {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "far__echo", Arguments: echoArgs{"x"}})
		return err == nil && !result.IsError
	}
	if works() {
		t.Fatal("a call worked before the login")
	}
	login(t, u).Want(t, 0)
	testbed.Eventually(t, "a call works", works)
}
