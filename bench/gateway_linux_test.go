package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func nodeServer(b *testing.B, name string) []string {
	return []string{testbed.Tool(b, "node"), filepath.Join(testbed.NPM(b, "core"), "@modelcontextprotocol", name, "dist", "index.js")}
}

func BenchmarkEcho(b *testing.B) { compareEchoes(b, 16, 3000) }

func BenchmarkEchoOfOneMiB(b *testing.B) { compareEchoes(b, 1<<20, 60) }

// The cats show what two more hops cost, whatever is done between them.
func compareEchoes(b *testing.B, size, rounds int) {
	user, argv := testbed.NewUser(b), nodeServer(b, "server-everything")
	took := medians(rounds, echoes(b, confined(user, argv...), size), echoes(b, bare(b, user, argv...), size),
		echoes(b, underSandboxRuntime(b, user, argv...), size), echoes(b, bare(b, user, "sh", "-c", `cat | "$0" "$1" | cat`, argv[0], argv[1]), size))
	reportRatio(b, "direct", took[0], took[1])
	b.ReportMetric(float64(took[2])/float64(took[1]), "x-direct-of-sandbox-runtime")
	b.ReportMetric(float64(took[3])/float64(took[1]), "x-direct-of-cats")
}

// The same as a person's client feels it: the caller is the official TypeScript SDK.
func BenchmarkEchoFromTheSDK(b *testing.B) {
	user, argv := testbed.NewUser(b), nodeServer(b, "server-everything")
	commands, err := json.Marshal([][]string{confined(user, argv...).Args, argv})
	testbed.Must(b, err)
	var took [2]time.Duration
	script := filepath.Join(testbed.Root(b), "bench", "testdata", "client.cjs")
	_, err = fmt.Sscan(testbed.Finish(b, bare(b, user, argv[0], script, testbed.NPM(b, "core"), string(commands))).Want(b, 0).Stdout, &took[0], &took[1])
	testbed.Must(b, err)
	reportRatio(b, "direct", took[0], took[1])
}

// echoes starts server-everything, and returns one round trip to its echo tool.
func echoes(b *testing.B, cmd *exec.Cmd, size int) subject {
	stdin, err := cmd.StdinPipe()
	testbed.Must(b, err)
	stdout, err := cmd.StdoutPipe()
	testbed.Must(b, err)
	testbed.Must(b, cmd.Start())
	b.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait()
	})
	replies := bufio.NewReaderSize(stdout, 2*size+64<<10)
	exchange := func(request []byte, want string) {
		_, err := stdin.Write(request)
		for reply := []byte(nil); err == nil && !bytes.Contains(reply, []byte(want)); {
			reply, err = replies.ReadSlice('\n')
		}
		testbed.Must(b, err)
	}
	exchange([]byte(testbed.Initialize+"\n"), "serverInfo")
	_, err = fmt.Fprintln(stdin, testbed.Initialized)
	testbed.Must(b, err)
	message, id := strings.Repeat("x", size), 0
	return func() time.Duration {
		id++
		request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"message":"%s"}}}`+"\n", id, message)
		return timed(func() { exchange(request, "Echo: x") })()
	}
}

func BenchmarkServeOfTwentyKnownServers(b *testing.B) {
	const servers = 20
	user := testbed.NewUser(b)
	config := "version: 1\nservers:\n"
	for i := range servers {
		argv := nodeServer(b, []string{"server-memory", "server-everything"}[i%2])
		config += fmt.Sprintf("  s%d: {command: %q, args: [%q]}\n", i, argv[0], argv[1])
	}
	user.Config(config)
	var peak float64
	listAll := func() {
		c := testbed.NewTalk(b, user.Command("serve"))
		c.Open()
		testbed.Eventually(b, "all servers are listed", func() bool {
			c.Send(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
			list := c.Expect(`"id":1,`)
			return strings.Count(list, `__echo"`)+strings.Count(list, `__read_graph"`) == servers
		})
		peak = peakMiB(c.Cmd.Process.Pid)
		c.End()
	}
	listAll()
	learning := len(user.Audit(audit.Connect))
	listAll()
	took := medians(15,
		func() time.Duration { return untilToolsListed(b, user.Command("serve")) },
		func() time.Duration { return untilToolsListed(b, bare(b, user, nodeServer(b, "server-memory")...)) })
	reportRatio(b, "one-server", took[0], took[1])
	b.ReportMetric(peak, "MiB")
	b.ReportMetric(float64(len(user.Audit(audit.Connect))-learning), "servers-started")
}
