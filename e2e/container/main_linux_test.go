//go:build full

package container

import (
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestMain(m *testing.M) {
	m.Run()
	testbed.StopEngines()
}

// user has Bulkhead pointed at one engine.
type user struct {
	*testing.T
	*testbed.User
	engine    *testbed.Engine
	isolation string
	image     string
}

func newUser(t *testing.T, e *testbed.Engine, isolation string) *user {
	u := &user{t, testbed.NewUser(t), e, isolation, e.Need(t, testbed.BusyBoxImage)}
	e.Use(u.User)
	return u
}

// each runs a test on the subjects named, or on all.
func each(t *testing.T, test func(u *user), only ...string) {
	t.Parallel()
	for _, s := range []struct{ name, engine, isolation string }{
		{"docker", "docker", "container"}, {"podman", "podman", "container"}, {"docker-gvisor", "docker", "gvisor"}, {"podman-gvisor", "podman", "gvisor"},
	} {
		if only == nil || slices.Contains(only, s.name) {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				test(newUser(t, testbed.SharedEngine(t, s.engine), s.isolation))
			})
		}
	}
}

func (u *user) shellArgs(script string, grants ...string) []string {
	return slices.Concat([]string{"exec", "--isolation", u.isolation, "--image", u.image}, grants, []string{"--", "sh", "-c", script})
}

func (u *user) shell(script string, grants ...string) testbed.Result {
	u.Helper()
	return u.User.Run(u.shellArgs(script, grants...)...)
}

func TestStreamsAndStatusPassThrough(t *testing.T) {
	each(t, func(u *user) {
		// Control-P, Control-Q would detach an engine's client.
		input := "\x10\x11" + string(slices.Repeat([]byte("0123456789\x00\r\n\xff\x10\x11"), 100_000))
		result := u.RunWithInput(input, u.shellArgs("cat; echo aside >&2; exit 7")...).Want(u, 7)
		if result.Stdout != input || result.Stderr != "aside\n" {
			u.Errorf("%d of %d bytes came back; stderr: %q", len(result.Stdout), len(input), result.Stderr)
		}
	})
}
