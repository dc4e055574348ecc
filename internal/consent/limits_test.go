package consent

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// modernCall comes from a client that shows forms.
func modernCall(reply exchange.Reply) *exchange.Call {
	c := exchange.New("tools/call", wire.Value(`{"name":"t"}`).
		With(wire.String(wire.LatestModern), "_meta", wire.MetaVersion).With(wire.Object(), "_meta", wire.MetaCapabilities, "elicitation"), reply)
	c.Caller = &exchange.Caller{ID: "ann"}
	return c
}

func TestAQuestionIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for size, want := range map[int]string{16 << 10: "input_required", 16<<10 + 1: "bulkhead approve", 1 << 20: "bulkhead approve", 1<<20 + 1: "(over 1 MiB)\n  make smaller calls"} {
			happened := make(chan string, 10)
			c := modernCall(func(m *wire.Message, _ error) { happened <- m.Get("result", "resultType").Text() })
			NewDesk(t.TempDir(), &log{}, func(s string) { happened <- s }).
				Ask(c, Question{Detail: strings.Repeat("x", size), Wait: time.Second}, func(_ Approved, err error) { happened <- fmt.Sprint(err) })
			if first := <-happened; !strings.Contains(first, want) {
				t.Errorf("%d bytes: %.200q, want %q", size, first, want)
			}
			time.Sleep(time.Minute) // it expires
		}
	})
}

func TestApprovedCallsThatArePausedAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := NewDesk("", &log{}, nil)
		pause := func(int) (refusal error) {
			c := modernCall(func(_ *wire.Message, err error) { refusal = err })
			d.follow(c, &matter{}, c.Request).Call.Answer(wire.Value(`{"resultType":"input_required"}`))
			return refusal
		}
		for n := range 4095 {
			testbed.Must(t, pause(n))
		}
		testbed.Limit(t, 4096, "4096 approved calls", pause)
		time.Sleep(inputPatience + time.Second)
		testbed.Must(t, pause(0))
	})
}
