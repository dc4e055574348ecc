package grants

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestUngrantedRootsAreReported(t *testing.T) {
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era, func(t *testing.T) {
			w := newWorld(t)
			w.write(w.home("my notes/a"), "")
			roots := `{"roots":[{"uri":"file://` + w.Dir + `/below"}, {"uri":"file://` + w.Home + `/my%20notes","x":1.0},{"uri":"file:///"},{"uri":"file:///a%1B%0Ab"},{"uri":"https://a.test/x"},7]}`
			args := []string{"run", "--read", ".", "--", testbed.Puppet(t)}
			if era == "modern" {
				args = append(args, era)
			}
			c := testbed.NewTalk(t, w.Command(args...))
			if era == "legacy" {
				c.Open()
			}
			for _, id := range []string{"1", "2"} {
				line := `{"jsonrpc":"2.0","id":` + id + `,"method":"resources/read","params":{"uri":"a:b","inputResponses":{"r":` + roots +
					`},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"roots":{}}}}}`
				if era == "legacy" {
					c.Send(testbed.Order(id, "act", map[string]any{"emit": []string{`{"jsonrpc":"2.0","id":"r` + id + `","method":"roots/list"}`, `{"jsonrpc":"2.0","id":$ID,"result":{}}`}}))
					c.Expect(`"id":"r` + id + `","method":"roots/list"`)
					line = `{"jsonrpc":"2.0","id":"r` + id + `","result":` + roots + `}`
				}
				c.Send(line)
				quoted, _ := json.Marshal(line)
				c.Expect(`{"line":` + string(quoted) + `}`)
			}
			testbed.Must(t, c.Cmd.Process.Kill())
			c.Wait()
			said := c.Stderr()
			testbed.Result{Stderr: said}.Want(t, 0, "add --read '"+w.Home+"/my notes' to", "whole home folder", `/a\x1b\x0ab`)
			if w.lacks(said, "\x1b", w.Dir); strings.Count(said, "is not granted") != 3 {
				t.Fatalf("want three roots, once each:\n%s", said)
			}
		})
	}
}
