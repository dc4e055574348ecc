package bridge

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func TestALegacyClientGetsOnlyCompleteResults(t *testing.T) {
	for result, passes := range map[string]bool{`{}`: true, `{"resultType":"complete"}`: true, `{"resultType":"task"}`: false} {
		server := exchange.Funcs{OnCall: func(c *exchange.Call) { c.Answer(wire.Value(result)) }}
		b := NewModernServer(t.Context(), server, exchange.Funcs{}, Hello(wire.Object()), wire.Object())
		if _, err := exchange.Do(t.Context(), b, "tools/call", nil); (err == nil) != passes {
			t.Errorf("%s: %v", result, err)
		}
	}
}
