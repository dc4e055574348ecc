// Command puppet is a legacy MCP server that writes whatever bytes a test tells
// it to, and reports each line that it reads in a notification called "got",
// except the gateway's own requests for its tools.
//
// Its argument is a quirk: "silent" ignores server/discover, "fragile" exits at
// it, "stubborn" outlives its input and SIGTERM, and "polite" outlives its input
// and ends with status 7 at SIGTERM. With "tasks" or "modern" it has the tasks
// of one era.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// orders are a request's arguments.
type orders struct {
	// Emit holds lines to write. $ID stands for the request's id, $TOKEN for its
	// progress token, and $PAD for Pad bytes.
	Emit    []string
	Pad     int
	PauseMs int // before each line
	Stderr  string
	Exit    *int
}

func main() {
	quirk := strings.Join(os.Args[1:], " ")
	terminated := make(chan os.Signal, 1)
	if quirk == "stubborn" || quirk == "polite" {
		signal.Notify(terminated, syscall.SIGTERM)
	}
	for in := bufio.NewReader(os.Stdin); ; {
		line, err := in.ReadString('\n')
		if err != nil {
			break
		}
		handle(strings.TrimSuffix(line, "\n"), quirk)
	}
	switch quirk {
	case "stubborn":
		time.Sleep(time.Minute)
	case "polite":
		<-terminated
		os.Exit(7)
	}
}

type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name, TaskID        string
		Task, Notifications json.RawMessage
		Arguments           orders
		Meta                struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
}

func handle(line, quirk string) {
	var m message
	_ = json.Unmarshal([]byte(line), &m) // what doesn't fit is only reported
	quoted, _ := json.Marshal(line)
	if m.Method != "tools/list" || !strings.HasPrefix(string(m.ID), `"bulkhead-`) {
		fmt.Printf(`{"jsonrpc":"2.0","method":"got","params":{"line":%s}}`+"\n", quoted)
	}
	answer := func(body string) { fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", m.ID, body) }
	special := ""
	switch quirk {
	case "tasks":
		special = legacyTasks(m)
	case "modern":
		special = modernTasks(m)
	}
	switch {
	case special != "":
		answer(special)
	case m.Method == "initialize":
		answer(`"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"tasks":{"list":{}}},"serverInfo":{"name":"puppet","version":"1"}}`)
	case m.Method == "tools/list":
		answer(`"result":{"tools":[{"name":"act","inputSchema":{"type":"object","maximum":12345678901234567890123},"x-new":1.0}]}`)
	case m.Method == "tasks/list":
		answer(`"result":{"tasks":[{"taskId":"1"}]}`)
	case m.Method == "tasks/get":
		answer(`"result":{"taskId":"1","status":"working","statusMessage":"` + os.Getenv("LABEL") + `"}`)
	case m.Method == "ping":
		answer(`"result":{}`)
	case m.Method == "server/discover" && quirk == "fragile":
		os.Exit(1)
	case m.Method == "server/discover" && quirk != "silent":
		answer(`"error":{"code":-32601,"message":"Method not found"}`)
	}
	o := m.Params.Arguments
	fill := strings.NewReplacer("$ID", string(m.ID), "$TOKEN", string(m.Params.Meta.ProgressToken), "$PAD", strings.Repeat("x", o.Pad))
	for _, out := range o.Emit {
		time.Sleep(time.Duration(o.PauseMs) * time.Millisecond)
		fmt.Println(fill.Replace(out))
	}
	fmt.Fprint(os.Stderr, o.Stderr)
	if o.Exit != nil {
		os.Exit(*o.Exit)
	}
}
