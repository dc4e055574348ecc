package testbed

import "strings"

// Await waits until the screen shows text, and types nothing.
func (term *Terminal) Await(text string) {
	term.t.Helper()
	Eventually(term.t, "the terminal shows "+text, func() bool { return strings.Contains(term.screen.String(), text) })
}
