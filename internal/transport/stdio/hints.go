package stdio

import "github.com/bulkhead/bulkhead/internal/wire"

// longestFailure is how much of a failed call's answer is searched.
const longestFailure = 64 << 10

// NoteRoots looks for the client's roots: in its answer to a legacy server, and
// in its retry of a request to a modern one. The message is not changed.
func (s *Sandbox) NoteRoots(m *wire.Message) {
	offer := func(roots wire.Value) {
		for root := range roots.Items() {
			s.running.OfferedRoot(root.Get("uri").Text())
		}
	}
	if m.Kind == wire.Response {
		offer(m.Get("result", "roots"))
	} else if inputs := m.Get("params", "inputResponses"); inputs != nil {
		for _, input := range inputs.Members() {
			offer(input.Get("roots"))
		}
	}
}

// NoteFailure goes by a failure's words, as the kernel's refusals are not seen from outside.
func (s *Sandbox) NoteFailure(m *wire.Message) {
	if m.Kind == wire.Response && (m.Failed() || m.Get("result", "isError").True()) {
		said := m.Bytes()
		s.running.Failed(string(said[:min(len(said), longestFailure)]))
	}
}
