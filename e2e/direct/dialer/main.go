// Dialer dials the URLs that it is given, such as udp://203.0.113.7:7, and says
// what came of each. With none, it is an MCP server whose tool does that.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
)

const patience = 20 * time.Second

func main() {
	for _, target := range os.Args[1:] {
		fmt.Println(dial(target))
	}
	if len(os.Args) == 1 {
		serve()
	}
}

// dial waits for an echo, except with send://, which sends one datagram.
func dial(target string) string {
	scheme, address, _ := strings.Cut(target, "://")
	conn, err := net.DialTimeout(strings.Replace(scheme, "send", "udp", 1), address, patience)
	if err == nil {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(patience))
		if _, err = conn.Write([]byte(address)); err == nil && scheme != "send" {
			_, err = conn.Read(make([]byte, 100))
		}
	}
	if err != nil {
		return target + " " + err.Error()[strings.LastIndex(err.Error(), ": ")+2:]
	}
	return target + " ok"
}

func serve() {
	type object = map[string]any
	process := time.Now().UnixNano()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var m struct {
			ID     json.RawMessage
			Method string
			Params struct{ Arguments struct{ Target string } }
		}
		if json.Unmarshal(lines.Bytes(), &m) != nil || m.ID == nil {
			continue
		}
		result := object{"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "dialer", "version": "1"}}
		switch m.Method {
		case "tools/list":
			result = object{"tools": []object{{"name": "dial", "inputSchema": object{"type": "object"}}}}
		case "tools/call":
			result = object{"content": []object{{"type": "text", "text": fmt.Sprintf("%s in %d;", dial(m.Params.Arguments.Target), process)}}}
		}
		_ = json.NewEncoder(os.Stdout).Encode(object{"jsonrpc": "2.0", "id": m.ID, "result": result})
	}
}
