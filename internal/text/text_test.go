package text

import "testing"

func TestControlCharactersAreMadeVisible(t *testing.T) {
	for in, want := range map[string]string{
		"plain é\t漢":     "plain é\t漢",
		"\x1b[2J\r\n":    `\x1b[2J\x0d\x0a`,
		"\u009b\u202e":   `\u{009b}\u{202e}`,
		"\x9b\U000e0041": `\x9b\u{e0041}`,
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
	if got := Block("a\r\nb"); got != "a\\x0d\nb" {
		t.Errorf("Block gave %q", got)
	}
}

func TestShellQuotesWhatAShellWouldRead(t *testing.T) {
	if got, want := Shell("a.b:443", "", "*.x", "it's $(x)"), `a.b:443 '' '*.x' 'it'\''s $(x)'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCutKeepsCharactersWhole(t *testing.T) {
	if got := Cut("aé", 2) + Cut("ab", 2); got != "a…ab" {
		t.Errorf("got %q", got)
	}
}
