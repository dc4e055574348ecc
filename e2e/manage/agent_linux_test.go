package manage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// agent is a client of serve --manage. Nothing that its model reads may hold a command or a hidden value.
type agent struct {
	*testbed.Talk
	t *testing.T
	// meta is the _meta of a modern client's requests.
	meta string
	last int
}

const hidden = "hidden-0123456789"

// setUp gives a user a registry of their own, and these servers. PUPPET stands for that server's program.
func setUp(t *testing.T, yaml string) (*testbed.User, *testbed.MCPRegistry) {
	t.Helper()
	t.Parallel()
	u, r := testbed.NewUser(t), testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	u.Config("registry: " + r.URL + "\n" + strings.ReplaceAll(yaml, "PUPPET", testbed.Puppet(t)))
	return u, r
}

func legacy(t *testing.T, u *testbed.User, capabilities string) *agent {
	a := &agent{Talk: testbed.NewTalk(t, u.Command("serve", "--manage")), t: t}
	a.Send(strings.Replace(testbed.Initialize, `"capabilities":{}`, `"capabilities":`+capabilities, 1))
	a.Expect(`"id":"init"`)
	a.Send(testbed.Initialized)
	return a
}

func modern(t *testing.T, u *testbed.User) *agent {
	meta := fmt.Sprintf(`"_meta":{%q:%q,%q:{"elicitation":{}}},`, wire.MetaVersion, wire.LatestModern, wire.MetaCapabilities)
	return &agent{Talk: testbed.NewTalk(t, u.Command("serve", "--manage")), t: t, meta: meta}
}

// start makes a request, and returns what waits for its answer and checks it for texts.
func (a *agent) start(method, params string) func(texts ...string) string {
	a.last++
	id := fmt.Sprintf(`"id":"call-%d"`, a.last)
	a.Send(fmt.Sprintf(`{"jsonrpc":"2.0",%s,"method":%q,"params":{%s}}`, id, method, strings.TrimSuffix(a.meta+params, ",")))
	return func(texts ...string) string {
		a.t.Helper()
		answer := a.Expect(id)
		for _, s := range texts {
			if !strings.Contains(answer, s) {
				a.t.Fatalf("%s: the answer lacks %q:\n%s", params, s, answer)
			}
		}
		lacks(a.t, answer, hidden, "--yes", "bulkhead grant", "bulkhead approve", "bulkhead add", "bulkhead secret")
		return answer
	}
}

func (a *agent) begin(tool, arguments string) func(texts ...string) string {
	return a.start("tools/call", fmt.Sprintf(`"name":%q,"arguments":%s`, tool, arguments))
}

func (a *agent) call(tool, arguments string, texts ...string) string {
	a.t.Helper()
	return a.begin(tool, arguments)(texts...)
}

func (a *agent) tools(texts ...string) string {
	a.t.Helper()
	return a.start("tools/list", "")(texts...)
}

// person waits for a question with these texts, and returns what answers it.
func (a *agent) person(texts ...string) func(action string) {
	a.t.Helper()
	question := wire.Value(a.Expect(append(texts, "elicitation/create")...))
	return func(action string) {
		a.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"action":%q}}`, question.Get("id"), action))
	}
}

func lacks(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, s := range texts {
		if strings.Contains(output, s) {
			t.Errorf("%q is in:\n%s", s, output)
		}
	}
}

func awaitQuestion(t *testing.T, u *testbed.User, text string) {
	t.Helper()
	testbed.Eventually(t, "a question waits", func() bool { return strings.Contains(u.Run("approve", "--list").Stdout, text) })
}
