//go:build unix

package catalog_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const reference = "@modelcontextprotocol/server-"

// newCaller is a user who has none of the catalog's variables but those in env.
func newCaller(t *testing.T, env string) config.Caller {
	for _, e := range catalog.Builtin() {
		for _, s := range e.Secrets {
			t.Setenv(s.Name, "")
		}
		for _, s := range e.Settings {
			t.Setenv(s.Name, "")
		}
	}
	for pair := range strings.FieldsSeq(env) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return config.Caller{Dirs: dirs.Under(t.TempDir(), "/home/u"), Dir: "/work"}
}

// compile takes "flag=value … -- command".
func compile(t *testing.T, c config.Caller, line string) *manifest.Manifest {
	t.Helper()
	flags, command, _ := strings.Cut(line, "-- ")
	var grants []config.Grant
	for word := range strings.FieldsSeq(flags) {
		flag, value, _ := strings.Cut(word, "=")
		grants = append(grants, config.Grant{Flag: flag, Value: value})
	}
	m, err := config.FromFlags(c, "", strings.Fields(command), grants)
	testbed.Must(t, err)
	testbed.Must(t, rule.Check(m))
	return m
}

// granted sums up what a manifest allows, or why it is refused.
func granted(m *manifest.Manifest) string {
	if err := catalog.Refusal(m); err != nil {
		return "refused: " + err.Error()
	}
	words := slices.Concat([]string{string(m.Network.Mode)}, m.Network.Allow)
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		s := m.Secrets[name]
		words = append(words, fmt.Sprintf("%s<%s@%s", name, s.From.Kind, strings.Join(s.Hosts, ",")))
	}
	for label, list := range map[string][]string{"r:": m.Filesystem.Read, "w:": m.Filesystem.Write, "$": slices.Concat(m.PassEnv, slices.Collect(maps.Keys(m.Env)))} {
		for _, item := range list {
			words = append(words, label+item)
		}
	}
	slices.Sort(words[1:])
	return strings.Join(words, " ")
}

func wantGranted(t *testing.T, m *manifest.Manifest, want string) {
	t.Helper()
	if got := granted(m); got != want && (!strings.HasPrefix(want, "refused: ") || !strings.HasPrefix(got, "refused: ") || !strings.Contains(got, want[len("refused: "):])) {
		t.Errorf("%q\n got %s\nwant %s", m.Command, got, want)
	}
}

func TestGrants(t *testing.T) {
	const (
		tavily, key   = "-- npx -y tavily-mcp", "TAVILY_API_KEY=CANARY"
		brokered      = "allowlist TAVILY_API_KEY<env@api.tavily.com"
		files, memory = "-- npx -y " + reference + "filesystem", "-- npx -y " + reference + "memory"
		gitlab, pat   = "-- npx -y @zereight/mcp-gitlab", "GITLAB_PERSONAL_ACCESS_TOKEN"
	)
	for _, c := range []struct{ env, line, want string }{
		{key, tavily, brokered},
		{"", tavily, "allowlist api.tavily.com:443"},
		{key, "no-catalog=true " + tavily, "none"},
		{key, "isolation=process " + tavily, "none"},

		// A person's grants replace those of their kind, and no others.
		{key, "allow=a.test " + tavily, brokered + " a.test"},
		{"", "allow=a.test " + tavily, "allowlist a.test"},
		{"", "network=allowlist " + tavily, "allowlist"},
		{key, "network=none " + tavily, "none"},
		{key, "network=direct " + tavily, "direct"},
		{key, "network=all " + tavily, "all TAVILY_API_KEY<env@api.tavily.com"},
		{key, "deny=a.test read=/a " + tavily, brokered + " r:/a"},
		{key, "env=TAVILY_API_KEY " + tavily, "allowlist $TAVILY_API_KEY api.tavily.com:443"},
		{key, "env=TAVILY_API_KEY=x " + tavily, "allowlist $TAVILY_API_KEY api.tavily.com:443"},
		{key, "expose-secret=TAVILY_API_KEY " + tavily, "allowlist TAVILY_API_KEY<env@ api.tavily.com:443"},
		{key, "secret=TAVILY_API_KEY@a.test " + tavily, "allowlist TAVILY_API_KEY<env@a.test"},
		{key, "secret=OTHER@a.test " + tavily, "allowlist OTHER<env@a.test"},
		{"", "read=/a " + files + " /a /b", "none r:/a"},
		{"", "-- npx -y @playwright/mcp", "all"},
		{"", "allow=localhost:3000-3999 -- npx -y @playwright/mcp", "allowlist localhost:3000-3999"},

		{"", files + " notes ~/a ../b /c/ /c --flag", "none w:/b w:/c w:/home/u/a w:/work/notes"},
		{"", files + " ~other", "refused: only ~ and ~/"},
		{"", "-- npx @playwright/mcp --output-dir out --user-data-dir /profile", "all w:/work/out"},

		{"", gitlab, "refused: set " + pat + " where Bulkhead is started"},
		{"", "network=none " + gitlab, "none"},
		{"GITLAB_JOB_TOKEN=CANARY", gitlab, "allowlist GITLAB_JOB_TOKEN<env@gitlab.com"},
		{"SLACK_BOT_TOKEN=CANARY", "-- npx " + reference + "slack", "refused: set SLACK_TEAM_ID"},
		{pat + "=CANARY GITLAB_READ_ONLY_MODE=true", gitlab, "allowlist $GITLAB_READ_ONLY_MODE " + pat + "<env@gitlab.com"},

		{pat + "=CANARY GITLAB_API_URL=https://Git.Corp.test:8443/api/v4", gitlab, "allowlist $GITLAB_API_URL " + pat + "<env@git.corp.test:8443"},
		{pat + "=CANARY GITLAB_API_URL=https://a.test", gitlab + " --api-url=https://b.test,https://c.test", "allowlist $GITLAB_API_URL " + pat + "<env@b.test,c.test"},
		{"SENTRY_ACCESS_TOKEN=CANARY", "-- npx @sentry/mcp-server --host sentry.corp.test", "allowlist SENTRY_ACCESS_TOKEN<env@sentry.corp.test"},
		{"SENTRY_ACCESS_TOKEN=CANARY", "env=SENTRY_HOST=acme.sentry.io -- npx @sentry/mcp-server",
			"allowlist $SENTRY_HOST SENTRY_ACCESS_TOKEN<env@sentry.io,us.sentry.io,de.sentry.io,acme.sentry.io"},
		{pat + "=CANARY GITLAB_API_URL=http://a.test", gitlab, "refused: GITLAB_API_URL is not an https address"},
		{pat + "=CANARY GITLAB_API_URL=https://10.0.0.1", gitlab, "refused: GITLAB_API_URL is not"},
		{pat + "=CANARY GITLAB_API_URL=https://localhost:8443", gitlab, "refused: GITLAB_API_URL is not"},
		{pat + "=CANARY GITLAB_API_URL=https://*.corp.test", gitlab, "refused: GITLAB_API_URL is not"},
		{pat + "=CANARY GITLAB_API_URL=https://.corp.test", gitlab, "refused: GITLAB_API_URL is not"},
		{pat + "=CANARY GITLAB_API_URL=https://u:CANARY@a.test", gitlab, "refused: GITLAB_API_URL is not"},
		{"FIRECRAWL_API_KEY=CANARY FIRECRAWL_API_URL=http://localhost:3002", "allow=localhost:3002 -- npx firecrawl-mcp", "allowlist $FIRECRAWL_API_URL localhost:3002"},

		{"MEMORY_FILE_PATH=/data/m.jsonl", memory, "refused: add --write /data"},
		{"MEMORY_FILE_PATH=m.jsonl", memory, "refused: give a full path"},
		{"MEMORY_FILE_PATH=/data/m.jsonl", "write=/data " + memory, "none $MEMORY_FILE_PATH w:/data"},
	} {
		caller := newCaller(t, c.env)
		m := compile(t, caller, c.line)
		wantGranted(t, m, c.want)
		if shown, _ := json.Marshal(m); strings.Contains(fmt.Sprint(string(shown), catalog.Notices(m), catalog.Refusal(m)), "CANARY") {
			t.Errorf("%s: a token is shown", c.line)
		}
		home := func(m *manifest.Manifest) string {
			return compartment.HomeName(m, program.Program{Identity: m.Command})
		}
		if home(m) != home(compile(t, caller, "no-catalog=true "+c.line)) {
			t.Errorf("%s: the catalog moves the private home", c.line)
		}
		if left, _ := os.ReadDir(caller.Dirs.State); len(left) > 0 {
			t.Errorf("%s: compiling wrote %v", c.line, left)
		}
	}
}

func TestOnlyTheVeryPackageMatches(t *testing.T) {
	c := newCaller(t, "TAVILY_API_KEY=CANARY")
	for want, lines := range map[bool][]string{
		true: {
			"npx tavily-mcp", "npx -y tavily-mcp@latest", "npx tavily-mcp@^0.2 --registry=https://a.test", "/opt/node/bin/npx tavily-mcp@0.2.22",
			"bunx tavily-mcp", "pnpm dlx tavily-mcp", "npm exec -- tavily-mcp", "npx --package=tavily-mcp tavily-mcp",
		},
		false: {
			"npx tavily-mcp2", "npx Tavily-mcp", "npx tavily_mcp", "npx @other/tavily-mcp", "npx tavi1y-mcp", "uvx tavily-mcp", "tavily-mcp", "node tavily-mcp",
			"npx tavily-mcp@npm:other", "npx other@npm:tavily-mcp", "npx tavily-mcp@github:a/b", "npx tavily-mcp@a/b", "npx tavily-mcp@git+https://a.test/b.git",
			"npx tavily-mcp@https://a.test/b.tgz", "npx https://a.test/tavily-mcp", "npx github:a/tavily-mcp", "npx tavily-mcp@file:b", "npx tavily-mcp@b.tgz", "npx ./tavily-mcp",
			"npx -p other tavily-mcp", "npx -p tavily-mcp other", "npx -p tavily-mcp -p other tavily-mcp", "npx -p other -p tavily-mcp tavily-mcp",
			"npx other tavily-mcp", "npx --registry https://a.test tavily-mcp", "npm exec tavily-mcp --registry=https://a.test", "./npx tavily-mcp",
		},
	} {
		for _, line := range lines {
			_, matched := catalog.Builtin().Match(strings.Fields(line))
			m, err := config.FromFlags(c, "", strings.Fields(line), nil)
			if applied := err == nil && granted(m) != "none"; matched != want || applied != want {
				t.Errorf("%s: matched is %t, and applied is %t", line, matched, applied)
			}
		}
	}
	for _, variable := range []string{"npm_config_registry", "NPM_CONFIG_USERCONFIG", "pnpm_config_registries", "pnpm_config__auth", "APPDATA"} {
		m := compile(t, c, "env="+variable+"=x -- npx tavily-mcp")
		if wantGranted(t, m, "none $"+variable); !strings.Contains(fmt.Sprint(catalog.Notices(m)), "does not apply, since") {
			t.Errorf("%s: the person is told %q", variable, catalog.Notices(m))
		}
	}
}

func TestArguments(t *testing.T) {
	c := newCaller(t, "")
	for line, want := range map[string]string{
		reference + "filesystem . ~/a":                           "/work /home/u/a",
		"figma-developer-mcp --figma-api-key=CANARY --stdio":     "--stdio",
		"figma-developer-mcp --figma-api-key CANARY --json":      "--stdio --json",
		"@playwright/mcp --headless --output-dir=out":            "--no-sandbox --isolated --executable-path=${browser} --headless --output-dir=/work/out",
		"@playwright/mcp --user-data-dir /a --executable-path b": "--headless --no-sandbox --user-data-dir /a --executable-path /work/b",
		"@playwright/mcp --cdp-endpoint http://localhost:9222":   "--cdp-endpoint http://localhost:9222",
		"@playwright/mcp --browser firefox":                      "--browser firefox",
		"chrome-devtools-mcp --browserUrl=http://localhost:9222": "--no-performance-crux --browserUrl=http://localhost:9222",
		"chrome-devtools-mcp --no-headless --chromeArg=--a -e /b --userDataDir=/c --performanceCrux": "--chrome-arg=--no-sandbox " +
			"--no-headless --chromeArg=--a -e /b --userDataDir=/c --performanceCrux",
	} {
		m := compile(t, c, "-- npx "+line)
		if got := strings.Join(m.Catalog.Args, " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
		if strings.Contains(line, "CANARY") && m.Secrets["FIGMA_API_KEY"].From.Value != "CANARY" {
			t.Errorf("%s: the token is not brokered", line)
		}
		if shown := strings.Join(catalog.Shown(m), " "); shown != "npx "+strings.ReplaceAll(line, "CANARY", "REDACTED") {
			t.Errorf("%s is shown as %s", line, shown)
		}
	}
}

func TestATokenThatIsNotBrokeredIsSaidToBeHeld(t *testing.T) {
	c := newCaller(t, "")
	const stripe = " -- npx @stripe/mcp --api-key"
	said := func(m *manifest.Manifest) bool {
		return strings.Contains(fmt.Sprint(catalog.Notices(m)), "holds the real")
	}
	for line, want := range map[string]bool{
		stripe + "=x": false,
		"secret=A@a.test" + stripe + "=${secret:A}":       false,
		"secret=A@a.test" + stripe + "=x":                 true,
		"secret=STRIPE_SECRET_KEY@a.test" + stripe + " x": true,
		"network=direct" + stripe + "=x":                  true,
		"env=STRIPE_SECRET_KEY -- npx @stripe/mcp":        true,
	} {
		if m := compile(t, c, line); said(m) != want {
			t.Errorf("%s: the person is told %q", line, catalog.Notices(m))
		}
	}
	for rest, want := range map[string]bool{"": false, `,"network":{"mode":"direct"}`: true, `,"secrets":{"A":{"from":"env:A","hosts":["a.test"]}}`: true} {
		cfg, err := config.Load(c, testbed.WriteFile(t, filepath.Join(c.Dirs.Config, "mcp.json"),
			`{"mcpServers":{"s":{"command":"npx","args":["tavily-mcp"],"env":{"TAVILY_API_KEY":"x"}`+rest+`}}}`))
		testbed.Must(t, err)
		m, err := cfg.Server("s")
		if testbed.Must(t, err); said(m) != want {
			t.Errorf("%s: the person is told %q", rest, catalog.Notices(m))
		}
	}
}

func TestConfigFiles(t *testing.T) {
	c := newCaller(t, "TAVILY_API_KEY=ambient")
	server := func(name, content string) *manifest.Manifest {
		t.Helper()
		cfg, err := config.Load(c, testbed.WriteFile(t, filepath.Join(c.Dirs.Config, "sub", name), content))
		testbed.Must(t, err)
		m, err := cfg.Server("s")
		testbed.Must(t, err)
		return m
	}
	client := func(rest string) *manifest.Manifest {
		return server("mcp.json", `{"mcpServers":{"s":{"command":"npx",`+rest+`}}}`)
	}
	ours := func(rest string) *manifest.Manifest {
		return server("b.yaml", "servers: {s: {command: npx, "+rest+"}}\n")
	}

	first := client(`"args":["tavily-mcp"],"env":{"TAVILY_API_KEY":"one"}`)
	if wantGranted(t, first, "allowlist TAVILY_API_KEY<given@api.tavily.com"); first.Secrets["TAVILY_API_KEY"].From.Value != "one" {
		t.Error("the file's token is not the one that is brokered")
	}
	if first.Compare(client(`"args":["tavily-mcp"],"env":{"TAVILY_API_KEY":"two"}`)) != manifest.Different {
		t.Error("a new token in the file goes unnoticed")
	}
	wantGranted(t, client(`"args":["tavily-mcp"],"env":{"TAVILY_API_KEY":"${env:TAVILY_API_KEY}"}`), "allowlist TAVILY_API_KEY<given@api.tavily.com")
	wantGranted(t, client(`"args":["tavily-mcp"],"env":{"TAVILY_API_KEY":"one"},"catalog":false`), "none $TAVILY_API_KEY")
	wantGranted(t, client(`"args":["`+reference+`filesystem","notes"],"cwd":"/project"`), "none w:/project/notes")

	wantGranted(t, ours("args: [tavily-mcp], env: {TAVILY_API_KEY: one}"), "allowlist $TAVILY_API_KEY api.tavily.com:443")
	wantGranted(t, ours("args: [tavily-mcp], catalog: false"), "none")
	wantGranted(t, ours(`args: ["`+reference+`filesystem", notes]`), "none w:"+filepath.Join(c.Dirs.Config, "sub", "notes"))
	wantGranted(t, ours(`args: ["@playwright/mcp"], tools: {rules: {a: {network: [a.test]}}}`), "allowlist")
	wantGranted(t, ours("args: [tavily-mcp], trust: unknown"), "none")
	wantGranted(t, ours("args: [tavily-mcp], registry: io.github.a/b@1.0.0"), "none")
	if ours("args: [firecrawl-mcp]").Compare(ours("args: [firecrawl-mcp], network: {allow: [a.test]}")) != manifest.NetworkOnly {
		t.Error("a first allow rule would restart the server")
	}
}

func TestEveryEntryIsSound(t *testing.T) {
	for _, e := range catalog.Builtin() {
		env := ""
		for _, s := range e.Secrets {
			env += " " + s.Name + "=x"
		}
		m := compile(t, newCaller(t, env+" SLACK_TEAM_ID=x"), "-- npx -p "+e.Package+" "+e.Command)
		if catalog.Refusal(m) != nil || len(m.Secrets) != len(e.Secrets) || m.Catalog.Written == nil || rule.Caveat(m) != "" {
			t.Errorf("%s: %s", e.Package, granted(m))
		}
		for _, host := range e.Telemetry {
			if slices.Contains(e.AllHosts(), host) || e.AnyHost && !slices.Contains(m.Network.Deny, host) {
				t.Errorf("%s may reach %s", e.Package, host)
			}
		}
	}
}
