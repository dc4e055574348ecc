package schema

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestSubschemasAreBounded(t *testing.T) {
	of := func(n int) string { return `{"allOf":[` + testbed.Numbered(n, `{"minimum":0}`) + `]}` }
	check(t, false, of(maxNodes-10), "1", "")
	check(t, false, of(maxNodes+10), "1", "50000 subschemas")
}
