// Command unruly is a quick MCP server that misbehaves on request. Its argument
// is the one era that it speaks: "legacy" or "modern". Each tool answers with its
// argument "text", if it answers at all. If TALLY names a file, the name of each
// tool called is appended to it first.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"time"
)

type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		Arguments struct {
			Text  json.RawMessage
			Count int
		}
	}
}

var (
	modern = len(os.Args) > 1 && os.Args[1] == "modern"
	output sync.Mutex
	// gathered holds the answers of "gather" until as many have come as they name.
	gathered []func()
)

func say(line string) {
	output.Lock()
	defer output.Unlock()
	_, _ = os.Stdout.WriteString(line + "\n") // the gateway has gone
}

func (m message) answer(members string) {
	if modern {
		members = `"resultType":"complete",` + members
	}
	say(`{"jsonrpc":"2.0","id":` + string(m.ID) + `,"result":{` + members + `}}`)
}

func (m message) echo() {
	m.answer(`"content":[{"type":"text","text":` + string(m.Params.Arguments.Text) + `}]`)
}

var tools = map[string]func(message){
	"echo":  message.echo,
	"late":  func(m message) { time.AfterFunc(time.Duration(m.Params.Arguments.Count)*time.Millisecond, m.echo) },
	"twice": func(m message) { m.echo(); m.echo() },
	"stall": func(message) {},
	"deaf": func(m message) {
		time.Sleep(time.Duration(m.Params.Arguments.Count) * time.Millisecond)
		m.echo()
	},
	"flood": func(m message) {
		for i := range m.Params.Arguments.Count {
			say(fmt.Sprintf(`no message %d`+"\n"+`{"jsonrpc":"2.0","id":"stray-%[1]d","result":{}}`+"\n"+`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"debug","data":%[1]d}}`, i))
		}
		m.echo()
	},
	"large": func(m message) {
		m.answer(`"content":[{"type":"text","text":` + string(m.Params.Arguments.Text) + `}],"x-pad":"` + strings.Repeat("x", m.Params.Arguments.Count) + `"`)
	},
	"round": func(m message) { // a tool error, unless it was started with this count as its ROUND
		m.answer(fmt.Sprintf(`"content":[{"type":"text","text":%s}],"isError":%t`, m.Params.Arguments.Text, os.Getenv("ROUND") != fmt.Sprint(m.Params.Arguments.Count)))
	},
	"gather": func(m message) {
		if gathered = append(gathered, m.echo); len(gathered) >= m.Params.Arguments.Count {
			for _, answer := range gathered {
				answer()
			}
			gathered = nil
		}
	},
	"die": func(message) {
		fmt.Print(`{"jsonrpc":"2.0","id":`)
		if self, err := os.FindProcess(os.Getpid()); err == nil {
			_ = self.Kill()
		}
		time.Sleep(time.Minute)
	},
}

func list() string {
	var all []string
	for name := range tools {
		all = append(all, fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object","required":["text"],"properties":{"text":{"type":"string"},"count":{"type":"integer"}}}}`, name))
	}
	return `"tools":[` + strings.Join(all, ",") + `]`
}

func main() {
	var tally *os.File
	if path := os.Getenv("TALLY"); path != "" {
		var err error
		if tally, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			log.Fatal(err)
		}
	}
	for in := bufio.NewReaderSize(os.Stdin, 64<<10); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		var m message
		if err := json.Unmarshal(line, &m); err != nil {
			log.Fatalf("the gateway sent %.200q: %v", line, err)
		}
		switch {
		case m.ID == nil || m.Method == "" || m.Method == "subscriptions/listen" && modern:
		case m.Method == "initialize" && !modern:
			m.answer(`"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"unruly","version":"1"}`)
		case m.Method == "server/discover" && modern:
			m.answer(`"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}`)
		case m.Method == "tools/list":
			m.answer(list())
		case m.Method == "tools/call" && tools[m.Params.Name] != nil:
			if tally != nil {
				fmt.Fprintln(tally, m.Params.Name)
			}
			tools[m.Params.Name](m)
		default:
			say(`{"jsonrpc":"2.0","id":` + string(m.ID) + `,"error":{"code":-32601,"message":"Method not found"}}`)
		}
	}
}
