package serve

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestEachNameReachesItsOwner(t *testing.T) {
	t.Parallel()
	eachEra(t, "client", func(t *testing.T, era string) {
		u := testbed.NewUser(t)
		long := "a__" + strings.Repeat("x", 58) + ".y"
		configure(u, entry("a", testbed.Sample(t), "legacy"), entry("b", testbed.Sample(t), "modern"), entry(long, testbed.Sample(t), "legacy"))
		c := connect(t, era, stdio(u.Command("serve")))
		var answers []string
		for _, name := range c.tools() {
			if !regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`).MatchString(name) {
				t.Errorf("the name %q", name)
			}
			if strings.Contains(name, "__echo") || strings.Contains(name, "__dotted_name_") {
				answers = append(answers, c.call(name, "."))
			}
		}
		if want := []string{"a dotted.name .", "a echo .", "b dotted.name .", "b echo .", long + " dotted.name .", long + " echo ."}; !slices.Equal(answers, want) {
			t.Fatalf("got %q", answers)
		}
		c.want("c__echo", "", "no server has the name")
		if blocked := u.Audit(audit.ToolBlocked); len(blocked) != 1 || blocked[0].Tool != "c__echo" {
			t.Fatalf("recorded %+v", blocked)
		}

		list, err := c.ListResources(t.Context(), nil)
		testbed.Must(t, err)
		if !slices.ContainsFunc(list.Resources, func(r *mcp.Resource) bool { return r.URI == "bulkhead://b/common://readme" }) {
			t.Fatal("a URI that several servers list has no alias")
		}
		for uri, want := range map[string]string{
			"own://b": "b own://b", "item://a/1": "a item://a/1", "item://b/1": "b item://b/1",
			"bulkhead://a/common://readme": "a common://readme", "bulkhead://b/common://readme": "b common://readme",
			"own://c": "no server has the resource",
		} {
			if got := c.read(uri); !strings.Contains(got, want) {
				t.Errorf("%s: got %q, want %q", uri, got, want)
			}
		}
		completion, err := c.Complete(t.Context(), &mcp.CompleteParams{Ref: &mcp.CompleteReference{Type: "ref/resource", URI: "item://b/{id}"}, Argument: mcp.CompleteParamsArgument{Name: "id"}})
		if err != nil || completion.Completion.Values[0] != "b item://b/{id}" {
			t.Fatalf("%+v, %v", completion, err)
		}
		testbed.Must(t, c.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "bulkhead://b/common://readme"}))
		c.await("updated bulkhead://b/common://readme", func() { c.call("b__touch", "common://readme") })
	})
}

func TestServersCannotNameEachOthersIDs(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	configure(u, entry("a", testbed.Puppet(t), ""), entry("b", testbed.Puppet(t), ""))
	c := testbed.NewTalk(t, u.Command("serve"))
	c.Open()
	emit := func(id, server string, lines ...string) {
		c.Send(testbed.Order(id, server+"__act", map[string]any{"emit": lines}))
	}
	const done = `{"jsonrpc":"2.0","id":$ID,"result":{}}`
	ask := func(who string) string {
		return `{"jsonrpc":"2.0","id":0,"method":"sampling/createMessage","params":{"from":"` + who + `"}}`
	}
	idOf := func(line string) string { return regexp.MustCompile(`"id":("[^"]+")`).FindStringSubmatch(line)[1] }

	emit("1", "a", ask("a"))
	askedByA := idOf(c.Expect(`"from":"a"`))
	emit("2", "b", ask("b"),
		`{"jsonrpc":"2.0","id":1,"result":{"forged":1}}`,
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"forged":1}}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":`+askedByA+`,"forged":1}}`,
		`{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"x://","forged":1}}`, done)
	askedByB := idOf(c.Expect(`"from":"b"`))
	c.Expect(`"id":2,"result"`)

	// The client makes a task of a's request, which only a may then ask about.
	c.Send(`{"jsonrpc":"2.0","id":`+askedByA+`,"result":{"task":{"taskId":"mine"}}}`, `{"jsonrpc":"2.0","id":`+askedByB+`,"result":{"for":"b"}}`)
	c.Expect(`\"id\":0,\"result\":{\"task\"`)
	c.Expect(`\"id\":0,\"result\":{\"for\":\"b\"`)
	poll := `{"jsonrpc":"2.0","id":9,"method":"tasks/get","params":{"taskId":"mine"}}`
	emit("3", "b", poll, done)
	c.Expect(`\"id\":9,\"error\"`, "no such task")
	emit("4", "a", poll, done)
	c.Expect(`"method":"tasks/get","params":{"taskId":"mine"}`)

	c.Send(strings.Replace(testbed.Order("5", "b__act", map[string]any{"emit": []string{`{"jsonrpc":"2.0","id":$ID,"result":{"task":{"taskId":"1"}}}`}}), `"name"`, `"task":{},"name"`, 1))
	c.Expect(`"id":5,"result":{"task":{"taskId":"b__1"}}`)
	c.Send(`{"jsonrpc":"2.0","id":6,"method":"tasks/get","params":{"taskId":"b__1"}}`, `{"jsonrpc":"2.0","id":7,"method":"tasks/list"}`)
	c.Expect(`"id":6,"result":{"taskId":"b__1","status":"working","statusMessage":"b"}`)
	c.Expect(`"id":7,"result":{"tasks":[{"taskId":"a__1"},{"taskId":"b__1"}]}`)

	c.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	_, rest := c.End()
	if output := strings.Join(rest, "\n"); strings.Contains(output, `"forged":1`) || strings.Count(output, `\"requestId\":1}`) != 1 {
		t.Fatal(output)
	}
}

func TestProfileChoosesServers(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	configure(u, entry("a", testbed.Puppet(t), ""), entry("b", testbed.Puppet(t), ""), "profiles:\n  work: [b]\n")
	c := connect(t, "legacy", stdio(u.Command("serve", "--profile", "work")))
	if names := c.tools(); !slices.Equal(names, []string{"b__act"}) {
		t.Fatal(names)
	}
	c.want("a__act", "", "no server has the name")
	u.Run("serve", "--profile", "play").Want(t, 2, "play")
}

func TestKnownServersStartAtTheirFirstCall(t *testing.T) {
	t.Parallel()
	eachEra(t, "client", func(t *testing.T, era string) {
		u := testbed.NewUser(t)
		configure(u, entry("a", testbed.Sample(t), "legacy"), entry("b", testbed.Sample(t), "modern"))
		first := connect(t, era, stdio(u.Command("serve")))
		names := first.tools()
		first.await("tools changed", func() { first.want("a__grow", "private", "grown") })
		first.Close()

		c := connect(t, era, stdio(u.Command("serve")))
		if again := c.tools(); !slices.Equal(again, names) || !strings.Contains(c.InitializeResult().Instructions, "instructions of b") || starts(u, "a")+starts(u, "b") != 2 {
			t.Fatalf("listed %v after %+v", again, u.Audit(audit.Connect))
		}
		c.want("b__echo", "hi", "b echo hi")
		awaitStatus(t, u, "b", status.Running)
		awaitStatus(t, u, "a", status.Idle)
		c.Close()

		records, _ := filepath.Glob(filepath.Join(u.Bulkhead, "state", "lists", "a", "*"))
		testbed.Must(t, os.WriteFile(records[0], []byte(`{"version":1,"tools":[`), 0o600))
		if again := connect(t, era, stdio(u.Command("serve"))).tools(); !slices.Equal(again, names) || starts(u, "a") != 2 {
			t.Fatalf("after damage to the record, listed %v", again)
		}
	})
}

func TestListsAreKnownForEachSetOfCapabilities(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	configure(u, everything(t, "e"), "    tools: {pin: off}\n")
	for range 2 {
		for capabilities, want := range map[string]bool{`{}`: false, `{"sampling":{}}`: true} {
			c := testbed.NewTalk(t, u.Command("serve"))
			c.Send(strings.Replace(testbed.Initialize, "{}", capabilities, 1), testbed.Initialized)
			testbed.Eventually(t, "its tools are listed", func() bool {
				c.Send(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
				list := c.Expect(`"id":1,`)
				return strings.Contains(list, "e__echo") && strings.Contains(list, "e__trigger-sampling-request") == want
			})
			c.Send(`{"jsonrpc":"2.0","id":2,"method":"resources/list"}`, `{"jsonrpc":"2.0","id":3,"method":"prompts/list"}`, `{"jsonrpc":"2.0","id":4,"method":"resources/templates/list"}`)
			c.End()
		}
	}
	if n := starts(u, "e"); n != 2 {
		t.Fatalf("%d starts", n)
	}
}
