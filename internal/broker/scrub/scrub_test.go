package scrub

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"
	"testing"
)

const (
	secret      = "tok_R3al/Va+lue=&0123456789"
	placeholder = "tok_standInstandInstandInst"
)

func TestEchoesAreReplacedWhereverTheStreamIsCut(t *testing.T) {
	set := New(Pair{secret, placeholder})
	echoes := []string{
		secret, strings.ToLower(secret), url.QueryEscape(secret), url.QueryEscape(url.QueryEscape(secret)), hex.EncodeToString([]byte(secret)),
		"tok_R3al%2fVa%2blue%3d%260123456789", `tok_R3al\/Va+lue=&0123456789`, `tok_R3al/Va+lue=\u00260123456789`, "tok_R3al/Va+lue=&amp;0123456789",
		"tok_R3al%2FVa%2Blue%3D%260123456789", strings.Join(strings.Split(secret, ""), "\x00"),
	}
	for _, before := range []string{"", "u", "u:"} {
		echoes = append(echoes, base64.StdEncoding.EncodeToString([]byte(before+secret+":x")), base64.URLEncoding.EncodeToString([]byte(before+secret)))
	}
	for _, echo := range echoes {
		text := "<" + echo + "> and <" + echo + ">"
		want := set.String(text)
		if middle := echo[len(echo)/3 : len(echo)*2/3]; len(want) != len(text) || strings.Contains(want, middle) {
			t.Errorf("%q became %q", text, want)
		}
		for size := 1; size < len(text); size++ {
			var out bytes.Buffer
			w := set.Writer(&out)
			for rest := text; rest != ""; rest = rest[min(size, len(rest)):] {
				_, _ = w.Write([]byte(rest[:min(size, len(rest))]))
			}
			if _ = w.Flush(); out.String() != want {
				t.Fatalf("in pieces of %d, %q became %q", size, text, out.String())
			}
		}
	}
	if got := set.String("a " + secret + " b"); got != "a "+placeholder+" b" {
		t.Error(got)
	}
}

func held(text string) int {
	w := New(Pair{secret, placeholder}).Writer(new(bytes.Buffer))
	_, _ = w.Write([]byte(text))
	return w.Held()
}

func TestWhatIsHeldBackSaysNothingAboutAGuess(t *testing.T) {
	for n := Anchor; n < len(secret)-1; n++ {
		if right, wrong := held(secret[:n+1]), held(secret[:n]+"#"); right != wrong {
			t.Errorf("after %d bytes, a right guess holds %d back and a wrong one %d", n, right, wrong)
		}
	}
	if n := held("data: tok_ is a prefix\n\n"); n != 0 {
		t.Errorf("%d bytes of a whole event are held back", n)
	}
}

func TestTheRestOfASecretIsReplacedAfterAFlush(t *testing.T) {
	var out bytes.Buffer
	w := New(Pair{secret, placeholder}).Writer(&out)
	_, _ = w.Write([]byte(secret[:3]))
	_ = w.Flush()
	_, _ = w.Write([]byte(secret[3:] + "\n"))
	if out.String() != placeholder+"\n" {
		t.Error(out.String())
	}
}
