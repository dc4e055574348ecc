package sandbox_test

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/sandbox"
)

func TestAFaultyCommandIsRefusedAndTheSandboxGoesOn(t *testing.T) {
	box := open(t, sandbox.Manifest{})
	for _, cmd := range []sandbox.Command{
		{Args: []string{"true", "a\x00b"}},
		{Args: []string{"true"}, Env: []string{"A=a\x00b"}},
		{Args: []string{"true"}, Env: []string{"=value"}},
		{Args: []string{"true"}, Timeout: -1},
	} {
		_, err := box.Exec(t.Context(), cmd)
		is(t, err, sandbox.ErrInvalid)
	}
	_, err := box.Exec(t.Context(), sandbox.Command{Args: []string{"true", "ab"}, Env: []string{"A=ab"}})
	testbed.Must(t, err)
}
