package wire

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAMessageIsTakenAtEachLimitAndRefusedPastIt(t *testing.T) {
	parse := func(members string) error {
		_, err := Parse([]byte(`{"jsonrpc":"2.0","method":"m",` + members + `}`))
		return err
	}
	testbed.Limit(t, MaxDepth, "512 deep", func(n int) error {
		return parse(`"params":{"a":` + strings.Repeat("[", n-2) + strings.Repeat("]", n-2) + `}`)
	})
	testbed.Limit(t, MaxID, "1024 bytes", func(n int) error { return parse(`"id":` + strings.Repeat("1", n)) })
	testbed.Limit(t, MaxFields, "4096 members", func(n int) error { return parse(`"params":{` + testbed.Numbered(n-3, `"k#":1`) + `}`) })
	testbed.Limit(t, MaxBatch, "1024 messages", func(n int) error {
		_, _, err := Split([]byte("[" + testbed.Numbered(n, "{}") + "]"))
		return err
	})
}
