package bench

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// The registry is on loopback, which spares npx the round trip that it makes even when warm.
func BenchmarkWarmStartOfNpxLine(b *testing.B) {
	user, registry := testbed.NewUser(b), testbed.NewRegistry(b, testbed.RegistryOptions{})
	registry.PublishSet("core")
	registry.Use(user, "update-notifier=false", "audit=false")
	argv := []string{testbed.Tool(b, "npx"), "-y", "@modelcontextprotocol/server-memory"}
	took := medians(15,
		func() time.Duration { return untilToolsListed(b, confined(user, argv...)) },
		func() time.Duration { return untilToolsListed(b, bare(b, user, argv...)) })
	reportRatio(b, "npx", took[0], took[1])
}

func BenchmarkStartOfScript(b *testing.B) {
	user, argv := testbed.NewUser(b), nodeServer(b, "server-memory")
	took := medians(21,
		func() time.Duration { return untilToolsListed(b, confined(user, argv...)) },
		func() time.Duration { return untilToolsListed(b, bare(b, user, argv...)) },
		func() time.Duration { return untilToolsListed(b, underSandboxRuntime(b, user, argv...)) })
	reportRatio(b, "direct", took[0], took[1])
	b.ReportMetric(float64(took[2])/float64(took[1]), "x-direct-of-sandbox-runtime")
}

// untilToolsListed times a server from its start to its answer to tools/list.
func untilToolsListed(b *testing.B, cmd *exec.Cmd) time.Duration {
	stdin, err := cmd.StdinPipe()
	testbed.Must(b, err)
	stdout, err := cmd.StdoutPipe()
	testbed.Must(b, err)
	replies := bufio.NewReader(stdout)
	ask := func(messages, want string) {
		_, err := io.WriteString(stdin, messages+"\n")
		testbed.Must(b, err)
		if reply, err := replies.ReadString('\n'); !strings.Contains(reply, want) {
			b.Fatalf("%v: %s, %v", cmd.Args, reply, err)
		}
	}
	start := time.Now()
	testbed.Must(b, cmd.Start())
	ask(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`, "serverInfo")
	ask(`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"+`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`, "read_graph")
	took := time.Since(start)
	stdin.Close()
	testbed.Must(b, cmd.Wait())
	return took
}
