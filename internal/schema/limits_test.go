package schema

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestSubschemasAreBounded(t *testing.T) {
	of := func(n int) string { return `{"allOf":[` + testbed.Numbered(n, `{"minimum":0}`) + `]}` }
	check(t, false, of(maxNodes-10), "1", "")
	check(t, false, of(maxNodes+10), "1", "50000 subschemas")
}

func TestAPatternIsBounded(t *testing.T) {
	testbed.Limit(t, longestPattern, "8 KiB", func(n int) error {
		_, err := CompileStrict([]byte(`{"pattern":"` + strings.Repeat("a", n) + `"}`))
		return err
	})
}
