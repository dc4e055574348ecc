package style

import "testing"

func TestTextCarriesNoEscapeOfItsOwn(t *testing.T) {
	const sent, shown = "a\x1b[2J\n\u009b", `a\x1b[2J\x0a\u{009b}`
	if got := (Style{on: true}).Bad(sent); got != "\x1b[31m"+shown+"\x1b[0m" {
		t.Errorf("in colour: %q", got)
	}
	if got := (Style{}).Bad(sent); got != shown {
		t.Errorf("plain: %q", got)
	}
}
