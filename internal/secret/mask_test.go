package secret

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func setOf(values ...string) Set {
	set := Set{}
	for i, value := range values {
		set[fmt.Sprint(i)] = &Value{known: func() []string { return []string{value} }}
	}
	return set
}

func TestMask(t *testing.T) {
	set := setOf(`p@ss "w"`, "abcd", "cdef", "", "-----BEGIN-----\n0123456789abcdefgh\nend")
	for text, want := range map[string]string{
		`is p@ss "w".`:                "is [secret].",
		`{"a":"p@ss \"w\""}`:          `{"a":"[secret]"}`,
		"pg://u:p%40ss%20%22w%22@db":  "pg://u:[secret]@db",
		"<abcdef> abcdabcd abc":       "<[secret]> [secret][secret] abc",
		"log: 0123456789abcdefgh end": "log: [secret] end",
	} {
		if got := set.Mask(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestMaskWriterHoldsBackOnlyAPossibleStart(t *testing.T) {
	var out strings.Builder
	w := setOf("hunter2").MaskWriter(&out)
	for _, step := range [][2]string{{"ready> ", "ready> "}, {"a hun", "a "}, {"ter2", "[secret]"}, {" hu", " "}, {"h\n", "huh\n"}} {
		out.Reset()
		if _, err := io.WriteString(w, step[0]); err != nil || out.String() != step[1] {
			t.Errorf("after %q: %q, %v", step[0], out.String(), err)
		}
	}
}

func TestMaskWriterAgreesWithMaskHoweverTextIsSplit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	word := func(most int) string {
		b := make([]byte, 1+r.IntN(most))
		for i := range b {
			b[i] = "xyz"[r.IntN(3)]
		}
		return string(b)
	}
	for range 5000 {
		a, b, text := word(5), word(5), word(40)
		var out strings.Builder
		w := setOf(a, b).MaskWriter(&out)
		for rest := text; rest != ""; {
			n := min(len(rest), 1+r.IntN(6))
			_, err := io.WriteString(w, rest[:n])
			testbed.Must(t, err)
			rest = rest[n:]
		}
		testbed.Must(t, w.Close())
		if got, want := out.String(), setOf(a, b).Mask(text); got != want || strings.Contains(got, a) || strings.Contains(got, b) {
			t.Fatalf("%q and %q in %q: got %q, want %q", a, b, text, got, want)
		}
	}
}
