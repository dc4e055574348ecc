//go:build full

package source

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

var (
	// needsNPM matches the lines that name an npm package, or work on a config of such servers.
	needsNPM = regexp.MustCompile(`-- npx -y |^(doctor|install|install github|run notes|secret set .*|(update|lock|grant github|grant notes) .*)$`)
	// needsMore matches those of them that also need an engine, a cluster or a remote server.
	needsMore = regexp.MustCompile(`--isolation|--kube-context|mcp-remote`)
)

// reader is a user who has what the manual's lines take for granted, and a registry of the real packages.
func reader(t *testing.T) *testbed.User {
	sets := []string{"catalog", "servers", "git"}
	testbed.Binary(t)
	testbed.Tool(t, "chromium")
	for _, set := range sets {
		testbed.NPM(t, set)
	}
	n := testbed.Isolate(t)
	if n == nil {
		return nil
	}
	u, registry := n.User(t), testbed.NewRegistry(t, testbed.RegistryOptions{})
	for _, set := range sets {
		registry.PublishSet(set)
	}
	for _, invented := range []string{"acme-mcp", "some-sqlite-server"} {
		registry.PublishWitness(invented, "1.0.0")
	}
	registry.Use(u)

	for _, file := range []string{"notes/a.md", "docs/a.md", ".ssh/known_hosts"} {
		testbed.WriteFile(t, filepath.Join(u.Home, file), "")
	}
	for _, repository := range []string{u.Dir, filepath.Join(u.Home, "src", "site")} {
		git := u.Command()
		git.Path, git.Args = testbed.Tool(t, "git"), []string{"git", "init", repository}
		testbed.Finish(t, git).Want(t, 0)
	}
	agent, err := net.Listen("unix", filepath.Join(u.Home, "agent"))
	testbed.Must(t, err)
	t.Cleanup(func() { agent.Close() })
	u.Env = append(u.Env, "SSH_AUTH_SOCK="+agent.Addr().String())
	for _, token := range []string{"ACME_TOKEN", "GITHUB_PERSONAL_ACCESS_TOKEN", "GITLAB_PERSONAL_ACCESS_TOKEN"} {
		u.Env = append(u.Env, token+"=a-token-of-the-reader")
	}

	servers := keys{}
	for _, c := range configs(t) {
		for name, page := range map[string]string{"github": "README.md:", "notes": "docs/config.md:"} {
			if strings.HasPrefix(c.place, page) && c.servers[name] != nil && servers[name] == nil {
				servers[name] = c.servers[name]
			}
		}
	}
	config := asYAML(t, keys{"servers": servers})
	u.Config(config)
	testbed.WriteFile(t, filepath.Join(u.Dir, "team", "bulkhead.yaml"), config)
	u.RunWithInput("a-stored-token", "secret", "set", "github").Want(t, 0)
	return u
}

// expand does what the reader's shell would.
func expand(u *testbed.User, args []string) (words []string) {
	for _, word := range args {
		if rest, ok := strings.CutPrefix(strings.Replace(word, "/home/me/", "~/", 1), "~/"); ok {
			word = filepath.Join(u.Home, rest)
		}
		words = append(words, os.Expand(word, func(name string) string {
			at := slices.IndexFunc(u.Env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
			return u.Env[at][len(name)+1:]
		}))
	}
	return words
}

// follow runs a line as its reader would. A server has to list its tools.
func follow(t *testing.T, u *testbed.User, args []string) {
	t.Logf("%q", args)
	switch args[0] {
	case "run":
		talk := testbed.NewTalk(t, u.Command(args...))
		talk.Open()
		talk.Send(`{"jsonrpc":"2.0","id":"list","method":"tools/list"}`)
		if list := talk.Expect(`"id":"list"`); !strings.Contains(list, `"inputSchema"`) {
			t.Errorf("it lists no tool: %s", list)
		}
		talk.End()
	case "grant":
		u.OnTerminal(args...).Answer("[y/N]", "y\n").Want(t, 0)
	default:
		u.RunWithInput("a-stored-token", args...).Want(t, 0)
	}
}

func TestTheManualsLinesForNPMServersRun(t *testing.T) {
	u := reader(t)
	if u == nil {
		return
	}
	ran := map[string]bool{}
	for _, block := range blocks(t) {
		for _, args := range commandLines(block.text) {
			line := strings.Join(args, " ")
			if ran[line] || !needsNPM.MatchString(line) || needsMore.MatchString(line) || args[0] == "draft" {
				continue
			}
			ran[line] = true
			t.Run(block.place, func(t *testing.T) { follow(t, u, expand(u, args)) })
		}
	}
	if len(ran) < 25 {
		t.Errorf("only %d lines ran", len(ran))
	}
}
