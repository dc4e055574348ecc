package serve

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func everything(t *testing.T, name string) string {
	return entry(name, "node", filepath.Join(testbed.NPM(t, "core"), "@modelcontextprotocol/server-everything/dist/index.js"))
}

func TestModernClientAnswersARealLegacyServer(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	configure(u, everything(t, "e"))
	c := connect(t, "modern", stdio(u.Command("run", "e")))
	// It asks for the roots outside any call.
	c.want("get-roots-list", "", "roots")
	if text := c.call("trigger-elicitation-request", ""); !strings.Contains(text, "declined") {
		t.Fatal(text)
	}
}

func TestTasksAndLinksOfTwinServers(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	configure(u, everything(t, "a"), everything(t, "b"))
	c := testbed.NewTalk(t, u.Command("serve"))
	c.Open()
	ask := func(method, params string) wire.Value {
		c.Send(`{"jsonrpc":"2.0","id":"q","method":"` + method + `","params":` + params + `}`)
		return wire.Value(c.Expect(`"id":"q"`, `"result"`)).Get("result")
	}
	task := ask("tools/call", `{"name":"b__simulate-research-query","arguments":{"topic":"hulls"},"task":{}}`).Get("task", "taskId")
	c.Expect("notifications/tasks/status", string(task))
	if cancelled := ask("tasks/cancel", `{"taskId":`+string(task)+`}`); !strings.HasPrefix(task.Text(), "b__") || cancelled.Get("taskId").Text() != task.Text() {
		t.Fatalf("the task %s, cancelled: %s", task, cancelled)
	}
	// Only b holds this resource, which it makes during the call.
	made := ask("tools/call", `{"name":"b__gzip-file-as-resource","arguments":{"name":"x.gz","data":"data:text/plain,hello"}}`)
	for block := range made.Get("content").Items() {
		if read := ask("resources/read", `{"uri":`+string(block.Get("uri"))+`}`); !strings.Contains(string(read), `"blob"`) {
			t.Fatalf("%s", read)
		}
		return
	}
	t.Fatalf("no link in %s", made)
}
