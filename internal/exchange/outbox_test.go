package exchange

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/wire"
)

func TestAnOutboxKeepsItsCallsInOrder(t *testing.T) {
	for answered, want := range map[string]string{"": "123", "1": "23", "2": "13", "3": "12", "21": "3", "32": "1", "213": ""} {
		var o Outbox
		failed := ""
		for _, id := range []wire.ID{"1", "2", "3"} {
			c := Of(wire.NewRequest(id, "m", nil), func(_ *wire.Message, err error) {
				if err != nil {
					failed += string(id)
				}
			})
			c.Verbatim = true
			o.Start(c, 0, func(*wire.Message) error { return nil })
		}
		for _, id := range answered {
			o.Finish(wire.ID(id), wire.NewResult("0", wire.Object()), nil)
		}
		c, only := o.Newest(func(*Call) bool { return true })
		if (c == nil) != (want == "") || c != nil && !strings.HasSuffix(want, string(c.Request.ID)) || only != (len(want) == 1) {
			t.Errorf("after %q: the newest is %v, only %t", answered, c, only)
		}
		if o.Close(ErrCancelled); failed != want {
			t.Errorf("after %q: %q failed, want %q", answered, failed, want)
		}
	}
}
