package main

import (
	"encoding/json"
	"fmt"
	"os"
)

// legacyTasks is the quirk "tasks": its tool "endless" runs only as a task, which never ends.
func legacyTasks(m message) (body string) {
	switch {
	case m.Method == "initialize":
		return `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"tasks":{"cancel":{},"requests":{"tools":{"call":{}}}}},"serverInfo":{"name":"puppet","version":"1"}}`
	case m.Method == "tools/list":
		return `"result":{"tools":[{"name":"act","inputSchema":{"type":"object"}},{"name":"endless","inputSchema":{"type":"object"},"execution":{"taskSupport":"required"}}]}`
	case m.Params.Task != nil:
		return `"result":{"task":{"taskId":"` + m.Params.Name + `"}}`
	case m.Params.Name == "endless":
		return `"error":{"code":-32601,"message":"it needs a task"}`
	case m.Method == "tasks/cancel":
		fmt.Fprintln(os.Stderr, "cancelled", m.Params.TaskID)
		return `"result":{}`
	}
	return ""
}

// listening is the id of the last subscription.
var listening json.RawMessage

// modernTasks is the quirk "modern". Asked about a task, it also tells the last
// subscription of that one, and of one that nobody asked for.
func modernTasks(m message) (body string) {
	tell := func(method, members string) {
		fmt.Printf(`{"jsonrpc":"2.0","method":%q,"params":{%s,"_meta":{"io.modelcontextprotocol/subscriptionId":%s}}}`+"\n", method, members, listening)
	}
	switch m.Method {
	case "server/discover":
		return `"result":{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{},"extensions":{"io.modelcontextprotocol/tasks":{}}}}`
	case "subscriptions/listen":
		listening = m.ID
		tell("notifications/subscriptions/acknowledged", `"notifications":`+string(m.Params.Notifications))
	case "tasks/get", "tasks/update", "tasks/cancel":
		task := fmt.Sprintf(`"taskId":%q,"statusMessage":%q`, m.Params.TaskID, os.Getenv("LABEL"))
		if listening != nil {
			tell("notifications/tasks", `"taskId":"unasked"`)
			tell("notifications/tasks", task)
		}
		return `"result":{"resultType":"complete",` + task + `}`
	}
	return ""
}
