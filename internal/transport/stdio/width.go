package stdio

import "os"

// A large message crosses a usual pipe in many turns, each of which wakes both
// ends. Only pipes that have met one are widened: a user's pipes share a quota.
const largeMessage = 128 << 10

// width remembers whether a pipe has been widened.
type width struct{ tried bool }

func (w *width) fit(pipe *os.File, message int) {
	if w.tried || message <= largeMessage {
		return
	}
	w.tried = true
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(widen)
	}
}
