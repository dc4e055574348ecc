package exchange

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/wire"
)

func TestAnEmptyCursorIsFollowed(t *testing.T) {
	const first = `{"tools":[1,2],"nextCursor":""}`
	for next, want := range map[string]string{
		`{"tools":[3]}`: "[1,2,3]",
		// These servers meant that the list had ended.
		first:                             "[1,2]",
		`{"tools":[2,1],"nextCursor":""}`: "[1,2]",
		"refused":                         "[1,2]",
	} {
		items, err := List(t.Context(), Funcs{OnCall: func(c *Call) {
			switch {
			case c.Request.Get("params", "cursor") == nil:
				c.Answer(wire.Value(first))
			case next == "refused":
				c.Refuse(wire.CodeInvalidParams, "no such cursor")
			default:
				c.Answer(wire.Value(next))
			}
		}}, "tools/list", "tools", nil)
		if got := string(wire.Array(items...)); got != want || err != nil {
			t.Errorf("after %s: got %s (%v), want %s", next, got, err, want)
		}
	}
}
