package serve

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestEveryPairingOfEras(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"run s", "serve", "run s --http 0 --no-auth", "serve --http 0 --no-auth"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			eachEra(t, "client", func(t *testing.T, clientEra string) {
				eachEra(t, "server", func(t *testing.T, serverEra string) {
					u := testbed.NewUser(t)
					configure(u, entry("s", testbed.Sample(t), serverEra))
					transport, prefix := stdio(u.Command(strings.Fields(command)...)), ""
					if strings.Contains(command, "--http") {
						transport = http(u.ServeHTTP(strings.Fields(command)...))
					}
					if strings.HasPrefix(command, "serve") {
						prefix = "s__"
					}
					useEverything(t, u, connect(t, clientEra, transport), prefix)
				})
			})
		})
	}
}

func useEverything(t *testing.T, u *testbed.User, c *client, prefix string) {
	ctx := t.Context()
	if text := c.InitializeResult().Instructions; !strings.Contains(text, "instructions of s") {
		t.Fatalf("instructions: %q", text)
	}
	if names := c.tools(); len(names) != 11 {
		t.Fatalf("tools: %v", names)
	}
	c.want(prefix+"echo", "hi", "s echo hi")
	c.want(prefix+"ask", "q", "re q1, re q2")

	if c.era == "legacy" {
		testbed.Must(t, c.Ping(ctx, nil))
		testbed.Must(t, c.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: "info"})) //nolint:staticcheck // deprecated, and still carried
	}
	c.await("log news", func() { c.want(prefix+"report", "news", "reported") })
	c.await("progress token news")

	prompt, err := c.GetPrompt(ctx, &mcp.GetPromptParams{Name: prefix + "greet"})
	testbed.Must(t, err)
	completion, err := c.Complete(ctx, &mcp.CompleteParams{Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: prefix + "greet"}, Argument: mcp.CompleteParamsArgument{Name: "a"}})
	testbed.Must(t, err)
	if text := c.read("item://s/7"); prompt.Description != "s" || completion.Completion.Values[0] != "s greet" || text != "s item://s/7" {
		t.Fatalf("prompt %+v, completion %+v, resource %q", prompt, completion, text)
	}

	// The SDK's modern client doesn't wait for its subscriptions to be acknowledged.
	testbed.Must(t, c.Subscribe(ctx, &mcp.SubscribeParams{URI: "own://s"}))
	c.await("updated own://s", func() { c.want(prefix+"touch", "own://s", "touched") })
	c.await("tools changed", func() { c.want(prefix+"grow", "fresh", "grown") })
	c.want(prefix+"fresh", "", "withheld")
	u.Run("approve", "s", "--yes").Want(t, 0, `tool "fresh" is new`)
	testbed.Eventually(t, "the new tool is listed", func() bool { return slices.Contains(c.tools(), prefix+"fresh") })

	hung, cancel := context.WithCancel(ctx)
	go c.try(hung, prefix+"hang", "")
	c.await("progress token hanging")
	cancel()
	testbed.Eventually(t, "the server has cancelled the call", func() bool { return c.call(prefix+"hanging", "") == "0" })
}

func TestClientsAtOnceSeeOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	eachEra(t, "client", func(t *testing.T, clientEra string) {
		eachEra(t, "server", func(t *testing.T, serverEra string) {
			u := testbed.NewUser(t)
			configure(u, entry("s", testbed.Sample(t), serverEra))
			e := u.ServeHTTP("serve", "--http", "0", "--no-auth")
			clients := map[string]*client{"ann": connect(t, clientEra, http(e)), "bob": connect(t, clientEra, http(e))}
			var wg sync.WaitGroup
			for name, c := range clients {
				for i := range 8 {
					wg.Go(func() {
						text := fmt.Sprint(name, i, "-")
						if got := c.call("s__ask", text) + " " + c.call("s__report", text); got != "re "+text+"1, re "+text+"2 reported" {
							t.Errorf("%s got %q", text, got)
						}
					})
				}
			}
			wg.Wait()
			for name, c := range clients {
				if foreign := slices.DeleteFunc(c.events(), func(e string) bool { return strings.Contains(e, name) }); len(foreign) > 0 {
					t.Errorf("%s heard %q", name, foreign)
				}
			}
			if shared := clients["ann"].call("s__process", "") == clients["bob"].call("s__process", ""); shared != (clientEra == "modern") {
				t.Fatalf("one process for both: %t", shared)
			}
		})
	})
}

func modernCall(id, params string) string {
	return modernRequest(id, "tools/call", `{"elicitation":{}}`, params)
}

func TestRequestStateServesOnceAndForItsOwnCall(t *testing.T) {
	t.Parallel()
	c := testbed.NewTalk(t, testbed.NewUser(t).Command("run", "--", testbed.Sample(t), "legacy"))
	c.Send(modernCall("1", `"name":"ask"`))
	_, rest, _ := strings.Cut(c.Expect(`"id":1,`, "input_required"), `"requestState":`)
	state, _, _ := strings.Cut(rest, ",")
	retry := `"requestState":` + state + `,"inputResponses":{"input-1":{"action":"accept","content":{"answer":"a"}}}`
	c.Send(modernCall("2", `"name":"echo",`+retry))
	c.Expect(`"id":2,"error":{"code":-32602`)
	c.Send(modernCall("3", `"name":"ask",`+retry))
	c.Expect(`"id":3,"result"`, "input-2")
	c.Send(modernCall("4", `"name":"ask",`+retry))
	c.Expect(`"id":4,"error":{"code":-32602`)
}

// A legacy server's request names no call, and it may go on with one that was cancelled.
func TestQuestionAfterAnotherClientsCancelIsNotDelivered(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	configure(u, entry("s", testbed.Sample(t), "legacy"))
	e := u.ServeHTTP("run", "s", "--http", "0", "--no-auth")
	ann, bob := connect(t, "modern", http(e)), connect(t, "modern", http(e))
	hung, cancel := context.WithCancel(t.Context())
	go ann.try(hung, "hang", "")
	ann.await("progress token hanging")
	cancel()
	bob.want("ask", "q", "was restarted")
	if heard := bob.events(); len(heard) > 0 {
		t.Fatalf("bob heard %q", heard)
	}
	bob.want("ask", "q", "re q1, re q2")
}

// A log message names no call either, and may be on its way when its call is cancelled.
func TestLogAfterAnotherClientsCancelIsNotDelivered(t *testing.T) {
	t.Parallel()
	eachEra(t, "server", func(t *testing.T, era string) {
		u := testbed.NewUser(t)
		configure(u, entry("s", testbed.Sample(t), era))
		e := u.ServeHTTP("run", "s", "--http", "0", "--no-auth")
		ann, bob := connect(t, "modern", http(e)), connect(t, "modern", http(e))
		bob.await("log before", func() { bob.want("report", "before", "reported") })
		hung, cancel := context.WithCancel(t.Context())
		go ann.try(hung, "hang", "")
		ann.await("progress token hanging")
		cancel()
		testbed.Eventually(t, "the server has cancelled the call", func() bool { return bob.call("hanging", "") == "0" })
		bob.want("report", "after", "reported")
		bob.await("progress token later", func() { bob.want("report", "later", "reported") })
		if heard := bob.events(); slices.Contains(heard, "log after") {
			t.Fatalf("bob heard %q", heard)
		}
	})
}
