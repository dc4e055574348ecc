//go:build full

package conformance_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Here the suite plays the remote server and its authorization server, and judges Bulkhead as their client.
func TestLoginConformance(t *testing.T) {
	s, ran := newSuite(t, wire.LatestModern), 0
	for _, scenario := range s.scored(t).Client {
		if !strings.HasPrefix(scenario, "auth/") {
			continue
		}
		ran++
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			u := testbed.NewUser(t)
			cmd := s.command(t, "client", "--scenario", scenario, "--spec-version", s.revision, "--command", "node person.mjs")
			cmd.Dir = filepath.Join(testbed.Root(t), "e2e", "conformance", "testdata")
			cmd.Env = append(u.Env, "BULKHEAD="+testbed.Binary(t), compileCache(t))
			testbed.Finish(t, cmd).Want(t, 0)
		})
	}
	if ran != 25 {
		t.Errorf("the suite scores %d OAuth scenarios, want 25", ran)
	}
}
