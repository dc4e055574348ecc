package wire

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// agree holds the outcome with the strings cut to that of the decoder alone, and returns the number of cuts.
func agree(t interface{ Fatalf(string, ...any) }, text string, least int) int {
	whole, short := &Message{line: []byte(text + "\n")}, &Message{line: []byte(text + "\n")}
	cuts := findCuts(short.line, least)
	want, got := whole.index(), short.indexWithout(cuts)
	if (got == nil) != (want == nil) || want == nil && !slices.Equal(short.fields, whole.fields) || string(short.Bytes()) != text {
		t.Fatalf("%q: got %v and %v, want %v and %v", text, got, short.fields, want, whole.fields)
	}
	return len(cuts)
}

func FuzzAbridge(f *testing.F) {
	for _, c := range valid {
		f.Add(c.text, uint8(1))
	}
	for _, c := range invalid {
		f.Add(c.text, uint8(1))
	}
	f.Add(`{"params":{"a long key" :"\ud800\u00e9 \"and\" \\","a long kez":["0123456789abcdef"]}}`, uint8(8))
	f.Fuzz(func(t *testing.T, text string, least uint8) { agree(t, text, int(least%20)) })
}

func TestEveryByteOfALongStringIsChecked(t *testing.T) {
	for _, lead := range []string{"", `\`, `\u`, `\u0`, `\u00`, `\u000`, `\ud800\u`, "\xff", "!", "#", "]"} {
		for c := range 256 {
			for place := range 17 {
				// b is a hexadecimal digit and an escape's letter, so it hides no fault before it.
				content := strings.Repeat("b", place) + lead + string([]byte{byte(c)}) + strings.Repeat("b", 16-place)
				cuts := agree(t, `{"result":{"a":"`+content+`","b":1}}`, 17)
				if plain := lead == "" && c >= ' ' && c != '"' && c != '\\'; plain && cuts != 1 {
					t.Fatalf("%q was not cut", content)
				}
			}
		}
	}
}

func TestAKeyIsNeverCut(t *testing.T) {
	for _, space := range []string{"", " ", "\t", "\r", "\n", " \t\r\n"} {
		if cuts := agree(t, `{"a key"`+space+`:1,"a key":2}`, 1); cuts != 0 {
			t.Errorf("before %q, %d were cut", space, cuts)
		}
	}
}

func TestTheSearchEndsWhereItGainsNothing(t *testing.T) {
	long := `"` + strings.Repeat("b", longString) + `"`
	for dense, want := range map[string]int{
		strings.Repeat(`"a",`, 100): 2, strings.Repeat(`"a",`, 200): 1,
		`"` + strings.Repeat(`\n`, 100) + `",`: 2, `"` + strings.Repeat(`\n`, 400) + `",`: 1,
		strings.Repeat(`"`+long[1:100]+`",`, 100): 2, strings.Repeat(`"`+long[1:100]+`",`, 200): 1,
	} {
		if got := agree(t, `{"a":[`+long+`,`+dense+long+`],"b":1}`, longString); got != want {
			t.Errorf("%d cuts around %.8s… of %d bytes, want %d", got, dense, len(dense), want)
		}
	}
}

func TestCuttingStringsChangesNoOutcome(t *testing.T) {
	pieces := []string{`"`, `\`, `\"`, `\\`, `\n`, `\u12aB`, "\n", "é", "plain words", ":", ",", " ", "{", "}", `":"`, `","`, `":{"`, `"},"`}
	words := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 3), func(p []string) any { return strings.Join(p, "") })
	testbed.Property(t, func(t *rapid.T) {
		const message = `{"id":"%s","params":{"%s" : "%s","%s":["%s"],"_meta":{"a":"%s"}},"method":"m"}`
		agree(t, fmt.Sprintf(message, rapid.SliceOfN(words, 6, 6).Draw(t, "words")...), rapid.IntRange(0, 12).Draw(t, "least"))
	})
}

func TestAMessageOfLongStringsIsReadAsAnyOther(t *testing.T) {
	long := strings.Repeat(`a line of a text file, say\n`, longMessage/8)
	m, err := Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","params":{"arguments":{"a":"%s"},"uri":"%[1]s","name":"n"},"method":"m","id":7}`, long))
	testbed.Must(t, err)
	if m.ID != "7" || m.Get("params", "name").Text() != "n" || string(m.Get("params", "uri")) != `"`+long+`"` {
		t.Errorf("the id is %s, and the fields %v", m.ID, m.fields)
	}
	for reason, members := range map[string]string{
		"duplicate key": `"%s":1,"%[1]s":2,"a":"%[1]s%[1]s%[1]s"`, "not valid JSON": `"a":"%s","b":"%[1]s\x"`, "longer than": `"id":"%s"`,
	} {
		if _, err := Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"m",`+members+`}`, long)); !strings.Contains(fmt.Sprint(err), reason) {
			t.Errorf("got %v, want %s", err, reason)
		}
	}
}
