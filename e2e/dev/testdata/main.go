// This server imports little, since each test compiles all of it from an empty cache.
package main

import (
	"bufio"
	"os"
	"strconv"
	"strings"

	"example.test/Greeting"
)

func exists(path string) string {
	_, err := os.Stat(path)
	return strconv.FormatBool(err == nil)
}

func main() {
	text := greeting.Text + " env=" + exists(".env.local") + " git=" + exists(".git") + " write=" + strconv.FormatBool(os.WriteFile("src/new", nil, 0o600) == nil)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		_, rest, isRequest := strings.Cut(lines.Text(), `"id":`)
		answer := `"error":{"code":-32601,"message":"unknown"}`
		switch {
		case !isRequest:
			continue
		case strings.Contains(lines.Text(), `"initialize"`):
			answer = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"own","version":"1"}}`
		case strings.Contains(lines.Text(), `"tools/list"`):
			answer = `"result":{"tools":[{"name":"look","inputSchema":{"type":"object"}}]}`
		case strings.Contains(lines.Text(), `"tools/call"`):
			answer = `"result":{"content":[{"type":"text","text":"` + text + `"}]}`
		}
		os.Stdout.WriteString(`{"jsonrpc":"2.0","id":` + rest[:strings.IndexAny(rest, ",}")] + "," + answer + "}\n")
	}
}
