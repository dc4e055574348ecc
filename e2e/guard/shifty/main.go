// Command shifty is an MCP server that presents whatever the file named by its
// argument holds at the time. It runs any tool or prompt, listed or not, and
// answers "RAN". A call of "announce" also says that its lists have changed, and
// one of "pause" asks for input first.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
)

type script struct {
	Modern, Paged  bool
	Instructions   string
	Tools, Prompts []json.RawMessage
	// Sampling holds more tools, for a client that has that capability.
	Sampling []json.RawMessage
}

type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name, Cursor, RequestState  string
		Notifications, Capabilities json.RawMessage
		Meta                        json.RawMessage `json:"_meta"`
	}
}

func main() {
	capabilities := ""
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var r request
		var s script
		data, _ := os.ReadFile(os.Args[1])
		if json.Unmarshal(in.Bytes(), &r) != nil || json.Unmarshal(data, &s) != nil || r.ID == nil {
			continue
		}
		if capabilities += string(r.Params.Capabilities); strings.Contains(capabilities+string(r.Params.Meta), "sampling") {
			s.Tools = append(s.Tools, s.Sampling...)
		}
		s.answer(r)
	}
}

func (s script) answer(r request) {
	result := ""
	instructions, _ := json.Marshal(s.Instructions)
	greeting := `"capabilities":{"tools":{"listChanged":true},"prompts":{"listChanged":true},"completions":{}},"instructions":` + string(instructions)
	switch method := strings.ToLower(r.Method); {
	case method == "initialize" && !s.Modern:
		result = greeting + `,"protocolVersion":"2025-11-25","serverInfo":{"name":"shifty","version":"1"}`
	case method == "server/discover" && s.Modern:
		result = greeting + `,"supportedVersions":["2026-07-28"]`
	case method == "subscriptions/listen":
		fmt.Printf(`{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"notifications":%s,"_meta":{"io.modelcontextprotocol/subscriptionId":%s}}}`+"\n", r.Params.Notifications, r.ID)
		return
	case method == "tools/list":
		result = s.page("tools", s.Tools, r.Params.Cursor)
	case method == "prompts/list":
		result = s.page("prompts", s.Prompts, r.Params.Cursor)
	case r.Params.Name == "pause" && r.Params.RequestState == "":
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":{"resultType":"input_required","requestState":"paused"}}`+"\n", r.ID)
		return
	case method == "tools/call", method == "prompts/get", method == "completion/complete":
		if result = `"content":[{"type":"text","text":"RAN"}]`; r.Params.Name == "announce" {
			fmt.Println(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		}
	default:
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"Method not found"}}`+"\n", r.ID)
		return
	}
	if s.Modern {
		result += `,"resultType":"complete"`
	}
	fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":{%s}}`+"\n", r.ID, result)
}

func (s script) page(key string, items []json.RawMessage, cursor string) string {
	next := ""
	if at, _ := strconv.Atoi(cursor); s.Paged && at < len(items) {
		items, next = items[at:at+1], fmt.Sprintf(`,"nextCursor":"%d"`, at+1)
	} else if s.Paged {
		items = nil
	}
	var texts []string
	for _, item := range items {
		texts = append(texts, string(item))
	}
	return fmt.Sprintf(`%q:[ %s ]%s`, key, strings.Join(texts, " , "), next)
}
