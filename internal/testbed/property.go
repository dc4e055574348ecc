package testbed

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Property checks the same cases at each run, unless -rapid.seed asks for others.
func Property(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		Must(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, holds)
}
