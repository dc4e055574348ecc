package listen

import (
	"bytes"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// echoer says all that it has heard, once its client has half-closed.
const echoer = `require("net").createServer({allowHalfOpen: true}, (c) => {
  const heard = [];
  c.on("error", () => {}).on("data", (d) => heard.push(d)).on("end", () => c.end(Buffer.concat(heard)));
}).listen(3000, "127.0.0.1", () => console.log("up"));
process.stdin.on("end", () => process.exit()).resume()`

func TestAPortIsForwarded(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		u := n.User(t)
		talk := testbed.NewTalk(t, u.Command("exec", "--publish", "8080:3000", "--publish", "8081", "--", "node", "-e", echoer))
		talk.Expect("up")
		exchange := func(address string, sent []byte) ([]byte, error) {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return nil, err
			}
			defer conn.Close()
			if _, err := conn.Write(sent); err != nil {
				return nil, err
			}
			_ = conn.(*net.TCPConn).CloseWrite()
			return io.ReadAll(conn)
		}
		var clients sync.WaitGroup
		for i := range byte(8) {
			clients.Go(func() {
				sent := bytes.Repeat([]byte{i, 0, '\n', 0xff}, 128<<10)
				if got, err := exchange("127.0.0.1:8080", sent); err != nil || !bytes.Equal(got, sent) {
					t.Errorf("%d of %d bytes came back: %v", len(got), len(sent), err)
				}
			})
		}
		clients.Wait()
		for address, why := range map[string]string{"127.0.0.1:8081": "nothing listens inside", "127.0.0.1:3000": "it is not published", "127.0.0.2:8080": "only 127.0.0.1 is bound"} {
			if _, err := exchange(address, []byte("x")); err == nil {
				t.Errorf("%s took a connection, though %s", address, why)
			}
		}
		if status, _ := talk.End(); status != 0 || !strings.Contains(talk.Stderr(), "127.0.0.1:8080 leads to its port 3000") {
			t.Errorf("status %d", status)
		}
		if records := u.Audit(audit.Connect); len(records) != 1 || !strings.Contains(records[0].Reason, "127.0.0.1:8080") {
			t.Errorf("records: %+v", records)
		}
	})
}

func TestAFullPortIsOnRecord(t *testing.T) {
	testbed.Binary(t)
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	u := n.User(t)
	talk := testbed.NewTalk(t, u.Command("exec", "--publish", "3000", "--", "node", "-e", echoer))
	talk.Expect("up")
	for range 256 {
		conn, err := net.Dial("tcp", "127.0.0.1:3000")
		testbed.Must(t, err)
		defer conn.Close()
	}
	for range 3 {
		if conn, err := net.Dial("tcp", "127.0.0.1:3000"); err == nil {
			_, _ = conn.Read(make([]byte, 1)) // until its reset
			conn.Close()
		}
	}
	status, _ := talk.End()
	records := u.Audit(audit.LimitHit)
	if status != 0 || len(records) != 1 || records[0].Code != "too_many_at_once" || !strings.Contains(talk.Stderr(), records[0].Reason) {
		t.Errorf("status %d, and the records %+v", status, records)
	}
}

// beside is a server on stdio that has a web page too.
func beside(t *testing.T, u *testbed.User) {
	u.Config("servers:\n  s:\n    command: sh\n    args: [-c, 'node \"$0\" 4000 >&2 & exec \"$1\"', " + web(t, u) + ", " + testbed.Puppet(t) + "]\n" +
		"    filesystem: {read: [" + u.Dir + ", " + testbed.Puppet(t) + "]}\n    publish: 4000\n")
}

func TestAPublishedPortIsClosedToSandboxes(t *testing.T) {
	testbed.Puppet(t)
	n := isolated(t)
	if n == nil {
		return
	}
	u := n.User(t)
	beside(t, u)
	serving := open(t, u, "serve")
	serving.Send(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	testbed.Eventually(t, "the page answers", func() bool { return answers(4000) })

	other := open(t, u, "run", "--allow", "localhost:4000", "--url", "http://localhost:3000/mcp", "--", "node", web(t, u), "3000")
	const page = `{"host":"127.0.0.1","port":4000}`
	call(t, other, "reach", page, "cut")
	if !slices.ContainsFunc(u.Audit(audit.EgressBlocked), func(e audit.Entry) bool { return e.Code == rule.CodeOwnListener }) {
		t.Errorf("records: %+v", u.Audit())
	}
	u.Run("exec", "--publish", "4000", "--", "true").Want(t, 125, "port 4000 can't be published")
	u.Run("tools", "s").Want(t, 0, "its ports are not published")

	serving.End()
	l, err := net.Listen("tcp", "127.0.0.1:4000")
	testbed.Must(t, err)
	defer l.Close()
	go func() {
		if conn, err := l.Accept(); err == nil {
			_, _ = conn.Read(make([]byte, 100))
			_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\n")
			conn.Close()
		}
	}()
	call(t, other, "reach", page, "reached")
}
