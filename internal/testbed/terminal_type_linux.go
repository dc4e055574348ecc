package testbed

import "strings"

// Type waits for a prompt and types keys, in a run that has more to ask.
func (term *Terminal) Type(prompt, keys string) {
	term.t.Helper()
	Eventually(term.t, "the terminal shows "+prompt, func() bool { return strings.Contains(term.screen.String(), prompt) })
	_, err := term.pty.WriteString(keys)
	Must(term.t, err)
}
