package registry

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// moveTo has the user's commands start in another project.
func moveTo(t *testing.T, u *testbed.User, name string) string {
	u.Dir = filepath.Join(filepath.Dir(u.Dir), name)
	testbed.WriteFile(t, filepath.Join(u.Dir, "package.json"), "{}")
	return u.Dir
}

func TestSavedPathsMeanTheSameInEveryFolder(t *testing.T) {
	u, r := setUp(t, "servers: {tiered: {command: sh, trust: trusted}, plain: {command: sh}}\n")
	r.Publish(weather, "1.0.0", testbed.NPMPackage("weather", "1.0.0", ""))
	here := moveTo(t, u, "here")
	const grants = " --yes --git repo --secret-file KEY=key.json --socket unix://app.sock --write data/${tenant} "
	saved := map[string]string{"weather": run(u, "add"+grants+weather).Want(t, 0).Stdout + config(t, u)}
	for _, name := range []string{"tiered", "plain"} {
		saved[name] = run(u, "grant"+grants+name).Want(t, 0).Stdout
	}
	there := moveTo(t, u, "there")
	for name, shown := range saved {
		report := run(u, "explain --json "+name).Stdout
		for _, path := range []string{"/repo", "/key.json", "/app.sock", "/data/"} {
			if !strings.Contains(report, here+path) {
				t.Errorf("%s lacks %s:\n%s", name, here+path, report)
			}
		}
		lacks(t, report, there+"/")
		if !strings.Contains(shown, here+"/data/${tenant}") {
			t.Errorf("all tenants of %s get one folder:\n%s", name, shown)
		}
	}
}

func TestTheCatalogOpensNoHostThatIsKeptForACall(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	const entry = `{trust: trusted, command: npx, args: [-y, "@modelcontextprotocol/server-github"]`
	u.Config("servers:\n  open: " + entry + "}\n  kept: " + entry + ", tools: {rules: {create_issue: {approve: always, network: [api.github.com]}}}}\n")
	run(u, "explain open --target api.github.com:443").Want(t, 0)
	run(u, "explain kept --target api.github.com:443").Want(t, 1, "only during a call to create_issue")
}

func TestASummaryWordsEveryKindOfGrant(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config(puppet(t, `trust: unknown, dev: true, sockets: [/run/app.sock], filesystem: {git: [/srv/repo]}, network: {idle: none},
    tools: {approval_timeout: 90s, rate: 9/min, rules: {act: {approve: once, rate: 2/h, network: [a.test]}}}`))
	here := moveTo(t, u, "here")
	shown := run(u, "approve p --yes").Want(t, 0, "reads        the project at "+here, "commits to   /srv/repo", "socket       /run/app.sock: a way out",
		"none between tool calls", "a.test, only during a call to act", "act: approve once", "act: at most 2 calls an hour",
		"all together: at most 9 calls a minute", "tools.approval_timeout: 1m30s")
	lacks(t, shown.Stdout, "none of your files", "which is empty", "tools.rules")
}

func TestAnApprovalOfDevIsForOneProject(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config(puppet(t, "trust: community, dev: true"))
	moveTo(t, u, "here")
	run(u, "approve p --yes").Want(t, 0)
	run(u, "tools p").Want(t, 0, "act")
	there := moveTo(t, u, "there")
	run(u, "tools p").Want(t, 125, "changed since")
	run(u, "approve --list").Want(t, 0, there)
}

func TestAVariableThatIsPassedBeatsTheEntrysValue(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config("servers: {e: {command: env, trust: trusted, env: {REGION: theirs}}}")
	u.Env = append(u.Env, "REGION=mine")
	run(u, "exec e").Want(t, 0, "REGION=theirs")
	run(u, "exec e --env REGION").Want(t, 0, "REGION=mine")
	run(u, "grant e --yes --env REGION").Want(t, 0)
	run(u, "exec e").Want(t, 0, "REGION=mine")
	run(u, "grant e --yes --env REGION=set").Want(t, 0)
	run(u, "exec e").Want(t, 0, "REGION=set")
	run(u, "grant e --yes --env REGION").Want(t, 0)
	run(u, "exec e").Want(t, 0, "REGION=mine")
}

func TestACachedAnswerUndoesNoTakedown(t *testing.T) {
	u, r := setUp(t, "")
	r.Publish(weather, "1.0.0", testbed.NPMPackage("weather", "1.0.0", ""))
	run(u, "add --yes "+weather).Want(t, 0)
	r.SetStatus(weather, "deleted", "malware")
	run(u, "add --refresh").Want(t, 1, "is deleted")
	r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	run(u, "add --refresh --json").Want(t, 1, `"code": "registry_unavailable"`)
	run(u, "add --yes --name again "+weather).Want(t, 1, "using its answer of", "deleted from the registry")
	run(u, "tools weather").Want(t, 125, "deleted from the registry")
}

func TestAddLeavesAClientsOwnConfigAlone(t *testing.T) {
	u, r := setUp(t, "")
	r.Publish(weather, "1.0.0", testbed.NPMPackage("weather", "1.0.0", ""))
	const before = `{"mcpServers": {}}`
	add := "add --yes --registry " + r.URL + " " + weather + " --config "
	file := testbed.WriteFile(t, filepath.Join(u.Home, ".cursor", "mcp.json"), before)
	run(u, add+file).Want(t, 2, "with no sandbox")
	if after, _ := os.ReadFile(file); string(after) != before {
		t.Errorf("it became %s", after)
	}
	run(u, add+testbed.WriteFile(t, filepath.Join(u.Dir, "servers.json"), before)).Want(t, 0, "added weather")
}
