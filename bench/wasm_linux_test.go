package bench

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
	w "github.com/bulkhead/bulkhead/internal/wasm/wasmtest"
)

// wasmCalls starts the code tools, and returns a timed round trip to execute_wasm that must give want.
func wasmCalls(b *testing.B) func(module []byte, input, want int32) time.Duration {
	c := testbed.NewTalk(b, testbed.NewUser(b).Command("code"))
	c.Open()
	b.Cleanup(func() { c.End() })
	id := 1
	return func(module []byte, input, want int32) time.Duration {
		id++
		request := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"execute_wasm","arguments":`+
			`{"wasmBinaryBase64":%q,"functionName":"run","inputNumber":%d,"timeoutMs":5000}}}`, id, base64.StdEncoding.EncodeToString(module), input)
		var reply string
		took := timed(func() {
			c.Send(request)
			reply = c.Expect(fmt.Sprintf(`"id":%d,`, id))
		})()
		if !strings.Contains(reply, fmt.Sprintf(`"result":%d`, want)) {
			b.Fatalf("want %d: %s", want, reply)
		}
		return took
	}
}

func BenchmarkExecuteWASMOfANewModule(b *testing.B) {
	call, node := wasmCalls(b), testbed.Tool(b, "node")
	var n int32
	took := medians(100,
		func() time.Duration {
			n++
			return call(w.Run(w.Input+w.Const(n)+w.Add), 1, n+1)
		},
		timed(func() { testbed.Must(b, exec.Command(node, "-e", "0").Run()) }))
	reportRatio(b, "node", took[0], took[1])
}

// Node's time is the call alone, on its optimizing compiler. Ours is the whole round trip.
func BenchmarkTightWASMLoop(b *testing.B) {
	const rounds, getHash, setHash, keepInput = 200_000_000, "\x20\x01", "\x21\x01", "\x22\x00"
	module := w.Run(w.Loop +
		getHash + w.Const(1664525) + w.Mul + w.Input + w.Xor + setHash +
		w.Input + w.Const(1) + w.Sub + keepInput + w.AgainIf +
		w.End + getHash)
	const script = `const {run} = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(process.argv[1], "base64"))).exports;
		const start = process.hrtime.bigint(), result = run(+process.argv[2]);
		console.log("%s %s", String(process.hrtime.bigint() - start), String(result))`
	var want int32
	inNode := func() (took time.Duration) {
		out, err := exec.Command(testbed.Tool(b, "node"), "--no-liftoff", "-e", script, base64.StdEncoding.EncodeToString(module), fmt.Sprint(rounds)).Output()
		testbed.Must(b, err)
		_, err = fmt.Sscan(string(out), &took, &want)
		testbed.Must(b, err)
		return took
	}
	inNode()
	call := wasmCalls(b)
	took := medians(7, func() time.Duration { return call(module, rounds, want) }, inNode)
	reportRatio(b, "node", took[0], took[1])
}
