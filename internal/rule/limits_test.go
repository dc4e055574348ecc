package rule

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestRulesHostsAndPathsAreBounded(t *testing.T) {
	testbed.Limit(t, maxRule, "2048 bytes", func(n int) error {
		const start = "https://a.test/"
		_, err := Parse(start + strings.Repeat("a", n-len(start)))
		return err
	})
	testbed.Limit(t, maxName, "253 bytes", func(n int) error {
		_, err := ParseHost(strings.Repeat("a.", 120) + strings.Repeat("b", n-240))
		return err
	})
	testbed.Limit(t, maxPath, "16 KiB", func(n int) error {
		_, err := readings("/" + strings.Repeat("a", n-1))
		return err
	})
	testbed.Limit(t, maxDecodings, "3 times", func(n int) error {
		_, err := readings("/%" + strings.Repeat("25", n-1) + "41")
		return err
	})
}
