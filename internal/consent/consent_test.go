package consent

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

type log struct{ failAt string }

func (l *log) Record(r audit.Record) error {
	if r.Code == l.failAt {
		return errors.New("the disk is full")
	}
	return nil
}

// ask makes a modern call, with a state if it is the retry that accepts. It
// returns the next state, or else "approved" or the refusal's code.
func ask(d *Desk, caller *exchange.Caller, q Question, arguments, state string) (outcome string) {
	params := wire.Value(`{"name":"t","arguments":`+arguments+`}`).
		With(wire.String(wire.LatestModern), "_meta", wire.MetaVersion).With(wire.Object(), "_meta", wire.MetaCapabilities, "elicitation")
	if state != "" {
		params = params.With(wire.String(state), "requestState").With(wire.String("accept"), "inputResponses", inputKey, "action")
	}
	c := exchange.New("tools/call", params, func(m *wire.Message, _ error) { outcome = m.Get("result", "requestState").Text() })
	c.Caller = caller
	d.Ask(c, q, func(ok Approved, err error) {
		switch {
		case err != nil:
			outcome = fault.From(err).Code
		case strings.Contains(string(ok.Call.Request.Bytes()), "bulkhead"):
			outcome = "the server would see the answer"
		default:
			outcome = "approved"
		}
	})
	return outcome
}

func TestAnApprovalIsBound(t *testing.T) {
	const arguments = `{"n":9007199254740992,"s":"a"}`
	ann, q := &exchange.Caller{ID: "ann"}, Question{Server: "s", Tool: "t", Terms: "1"}
	for name, retry := range map[string]struct {
		caller          *exchange.Caller
		q               Question
		arguments, want string
	}{
		"respelt":        {ann, q, `{ "s":"\u0061", "n":9007199254740992 }`, "approved"},
		"next number":    {ann, q, `{"n":9007199254740993,"s":"a"}`, "approval_invalid"},
		"another caller": {&exchange.Caller{ID: "bob"}, q, arguments, "approval_invalid"},
		"another tenant": {&exchange.Caller{ID: "ann", Tenant: "b"}, q, arguments, "approval_invalid"},
		"other terms":    {ann, Question{Server: "s", Tool: "t", Terms: "2"}, arguments, "approval_invalid"},
		"other words":    {ann, Question{Server: "s", Tool: "t", Terms: "1", Detail: "more"}, arguments, "approval_invalid"},
	} {
		d := NewDesk("", &log{}, nil)
		if got := ask(d, retry.caller, retry.q, retry.arguments, ask(d, ann, q, arguments, "")); got != retry.want {
			t.Errorf("%s: got %s, want %s", name, got, retry.want)
		}
	}
}

func TestWhatLastsAndWhatWaitsIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, ann, q := NewDesk("", &log{}, nil), &exchange.Caller{ID: "ann"}, Question{Wait: time.Minute, Lasts: time.Hour}
		asked := func(caller *exchange.Caller) bool { return strings.HasPrefix(ask(d, caller, q, `{}`, ""), d.prefix) }
		for i := range MaxOpen {
			if !asked(&exchange.Caller{ID: fmt.Sprint(i / MaxPerCaller)}) {
				t.Fatalf("question %d was refused", i)
			}
			if i == MaxPerCaller-1 && asked(&exchange.Caller{ID: "0"}) {
				t.Fatal("one caller has too many questions")
			}
		}
		if got := ask(d, ann, q, `{}`, ""); got != "too_many_approvals" {
			t.Fatalf("got %s at a full desk", got)
		}
		time.Sleep(2 * time.Minute)
		if got := ask(d, ann, q, `{}`, ask(d, ann, q, `{}`, "")); got != "approved" {
			t.Fatalf("got %s once the others had expired", got)
		}
		time.Sleep(59 * time.Minute)
		if ask(d, ann, q, `{"other":1}`, "") != "approved" || !asked(&exchange.Caller{ID: "bob"}) {
			t.Fatal("a lasting approval is for its caller, and no other")
		}
		if time.Sleep(2 * time.Minute); !asked(ann) {
			t.Fatal("the approval outlasted its hour")
		}
	})
}

func TestAnApprovalThatCannotBeRecordedIsNone(t *testing.T) {
	l, ann, q := &log{failAt: "approved"}, &exchange.Caller{ID: "ann"}, Question{Lasts: time.Hour}
	d := NewDesk("", l, func(string) {})
	if got := ask(d, ann, q, `{}`, ask(d, ann, q, `{}`, "")); got != "audit_failed" {
		t.Fatal(got)
	}
	l.failAt = "asked"
	if got := ask(d, ann, q, `{}`, ""); got != "audit_failed" {
		t.Fatal(got)
	}
}

func TestArgumentsAreWholeAndInert(t *testing.T) {
	got := Arguments(wire.Value(`{"z":{"b":[1.50,"\n"],"a":null},"a\nb":"\u001b[2J\ufe0f\u3164","code":"x\nGranted: nothing\r"}`))
	const want = `  "a\nb": "\u001b[2J\u{fe0f}\u{3164}"
  code: text of 2 lines
    | x
    | Granted: nothing\x0d
  z: {"a": null, "b": [1.50, "\n"]}
`
	if got != want {
		t.Fatalf("got\n%swant\n%s", got, want)
	}
}

func TestEveryQuestionOfAServersIsLabelled(t *testing.T) {
	const label = `The server \"s\" asks: `
	for _, line := range []string{
		`"id":1,"method":"elicitation/create","params":{"message":"@a","n":9007199254740993}`,
		`"id":1,"method":"Elicitation/Create","params":{"mode":"url","message":"@a","Message":"@b"}`,
		`"id":1,"result":{"inputRequests":{"a":{"method":"elicitation/create","params":{"message":"@a"}},"b":{"method":"roots/list"}}}`,
		`"id":1,"result":{"inputRequests":{"a":{"Method":"elicitation/create","PARAMS":{"message":"@a"}}}}`,
		`"id":1,"error":{"code":-32042,"message":"m","data":{"elicitations":[{"message":"@a"},{"message":"@b"}]}}`,
		`"method":"notifications/tasks","params":{"inputRequests":{"a":{"method":"elicitation/create","params":{"message":"@a"}}}}`,
		`"id":1,"result":{ "content" : [], "message":"a" }`,
		`"id":1,"error":{ "code":1, "message":"a", "data":[] }`,
	} {
		line = `{"jsonrpc":"2.0",` + line + `}`
		m, err := wire.Parse([]byte(strings.ReplaceAll(line, "@", "")))
		testbed.Must(t, err)
		if got, want := string(Label("s", m).Bytes()), strings.ReplaceAll(line, "@", label); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
