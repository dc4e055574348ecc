package schema

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAKeyWithADefaultMayBeLeftOutOfAToolsArguments(t *testing.T) {
	source := []byte(`{"required":["scale","url"],"properties":{"scale":{"type":"string","default":"css"},"url":true}}`)
	tool, err := Compile(source)
	testbed.Must(t, err)
	policy, err := CompileStrict(source)
	testbed.Must(t, err)
	for arguments, want := range map[string][2]bool{
		`{"url":1}`: {true, false}, `{"url":1,"scale":"css"}`: {true, true}, `{"url":1,"scale":2}`: {false, false}, `{"scale":"css"}`: {false, false},
	} {
		if got := [2]bool{tool.Check([]byte(arguments)) == nil, policy.Check([]byte(arguments)) == nil}; got != want {
			t.Errorf("%s passes the tool's schema and the policy: %v", arguments, got)
		}
	}
}
