package guard

import (
	"errors"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func TestEveryKindOfFailureGainsTheNote(t *testing.T) {
	log, err := audit.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	for _, c := range []struct {
		outcome exchange.Outcome
		want    string // empty if the response must stay as it is
	}{
		{exchange.Outcome{Response: wire.NewResult("1", wire.Value(`{"content":[]}`))}, ""},
		{exchange.Outcome{Response: wire.NewResult("1", wire.Value(`{"isError":true,"content":[1.0]}`))}, `"content":[1.0,{"type":"text","text":"Note`},
		{exchange.Outcome{Response: wire.NewResult("1", wire.Value(`{"isError":true}`))}, `"content":[{"type":"text","text":"Note`},
		{exchange.Outcome{Response: wire.NewError("1", 5, "no", wire.Value("1.0"))}, `"code":5,"message":"no\n\nNote`},
		{exchange.Outcome{Err: errors.New("late")}, `late\n\nNote`},
	} {
		reply, done := exchange.Await()
		call := exchange.New("tools/call", wire.Value(`{"name":"t"}`), reply)
		blocked := func() []string { return strings.Fields("a\x1b b c d e f g") }
		server := exchange.Funcs{OnCall: func(call *exchange.Call) { call.Reply(c.outcome.Response, c.outcome.Err) }}
		g := New(Options{Log: Log{Server: "s", Audit: log}}, &manifest.Manifest{Builtin: manifest.BuiltinCode})
		g.Screen(Process{Peer: server, Conn: watched(blocked)}).Call(call)
		got := <-done
		if got.Err != nil {
			got.Response = exchange.Failure("1", got.Err)
		}
		switch text := string(got.Response.Bytes()); {
		case c.want == "" && got.Response != c.outcome.Response:
			t.Errorf("changed to %s", text)
		case c.want != "" && (!strings.Contains(text, c.want) || !strings.Contains(text, `blocked a\\x1b, b, c, d, e, and 2 more.`)):
			t.Errorf("got %s", text)
		}
	}
}

type watched func() []string

func (w watched) Watch() func() []string { return w }
