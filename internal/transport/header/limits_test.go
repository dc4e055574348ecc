package header

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAToolsAnnotationsAreBounded(t *testing.T) {
	testbed.Limit(t, maxParams, "more than 64", func(n int) error {
		_, err := learn("{" + testbed.Numbered(n, `"p#":{"type":"string","x-mcp-header":"H#"}`) + "}")
		return err
	})
	testbed.Limit(t, maxDepth, "32 deep", func(n int) error {
		_, err := learn(strings.Repeat(`{"a":{"properties":`, n-1) + `{"a":{"type":"string","x-mcp-header":"H"}}` + strings.Repeat("}}", n-1))
		return err
	})
}
