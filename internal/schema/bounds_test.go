package schema

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestASchemaIsTakenAtEachLimitAndRefusedPastIt(t *testing.T) {
	try := func(source, value string) error {
		s, err := CompileStrict([]byte(source))
		if err != nil {
			return err
		}
		return s.Check([]byte(value))
	}
	testbed.Limit(t, 1<<20, "larger than", func(n int) error { return try("{"+strings.Repeat(" ", n-2)+"}", "1") })
	// Two schemas apply for each array.
	testbed.Limit(t, 4096/2, ErrTooCostly.Error(), func(n int) error {
		return try(`{"items":{"$ref":"#"}}`, strings.Repeat("[", n)+strings.Repeat("]", n))
	})
	// Each repeat counts as 998 instructions, with its text.
	testbed.Limit(t, 200, "200000 instructions", func(n int) error { return try(`{"pattern":"`+strings.Repeat("a{496}", n)+`"}`, "1") })
}
