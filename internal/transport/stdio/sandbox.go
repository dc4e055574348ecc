package stdio

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/launch"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Sandbox is what a server that runs here offers the gateway, whatever carries its messages.
type Sandbox struct {
	name    string
	running *launch.Running
	calls   *inflight.Set
	notify  func(string)
}

// NewSandbox takes the host and the manifest that the server was started with.
func NewSandbox(host compartment.Host, m *manifest.Manifest, running *launch.Running) Sandbox {
	return Sandbox{name: m.Name, running: running, calls: host.Calls, notify: host.Notify}
}

// Ended waits for the server's end, shows its hint, and words it. When follows the status.
func (s *Sandbox) Ended(when string) *fault.Error {
	exit, tail := s.running.Wait(), s.running.StderrTail()
	reason := s.name + " ended with " + exit.String() + when
	if len(tail) > 0 {
		reason += "\n  its last lines on stderr:\n    " + strings.Join(tail[max(0, len(tail)-lastLines):], "\n    ")
	}
	if exit.Hint != "" {
		s.notify(s.name + ": " + exit.Hint)
	}
	if suspect := s.running.Suspect(exit); suspect != "" {
		s.notify(s.name + ": " + suspect)
		reason += "\n  " + suspect
	}
	return fault.New(exit.Status, CodeExited, "%s", reason)
}

// Update applies new network rules, and reports whether that takes a restart.
func (s *Sandbox) Update(m *manifest.Manifest) (restart bool) {
	reason, err := s.running.UpdateNetwork(m)
	if err != nil {
		// The old rules may allow more, so they must not stay in force.
		reason = err.Error()
		s.running.Kill()
	}
	if reason != "" {
		s.notify(s.name + ": restarting: " + reason)
	}
	return reason != ""
}

// Calls is where the guard enters the calls that this server works on.
func (s *Sandbox) Calls() *inflight.Set { return s.calls }

// Watch returns a function that lists what has been blocked since.
func (s *Sandbox) Watch() (blocked func() []string) {
	mark, writes := s.running.Mark(), s.running.RefusedWrites()
	return func() (targets []string) {
		for _, v := range s.running.DenialsSince(mark) {
			if target := s.running.Mask(v.Target); !slices.Contains(targets, target) {
				targets = append(targets, target)
			}
		}
		return append(targets, s.running.RefusedWritesSince(writes)...)
	}
}
