package consent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// ordered spells a value the same whatever its spacing and order of keys. Unlike
// canonical JSON it keeps each number's digits. What parsers may read differently,
// such as half a surrogate pair, leaves the value as it came.
func ordered(v wire.Value) string {
	spelt := jsontext.Value(slices.Clone(v))
	if spelt.Format(jsontext.ReorderRawObjects(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) != nil {
		return string(v)
	}
	return string(spelt)
}

// Arguments shows all of a call's arguments, each line indented, so that none can pass for a line of Bulkhead's.
func Arguments(arguments wire.Value) string {
	var b strings.Builder
	if arguments.Present() && !arguments.IsObject() {
		fmt.Fprintf(&b, "  %s\n", visible(ordered(arguments)))
	}
	for name, value := range wire.Value(ordered(arguments)).Members() {
		if name == "" || strings.ContainsFunc(name, notInWord) {
			name = string(wire.String(name))
		}
		lines := strings.Split(value.Text(), "\n")
		if len(lines) == 1 {
			fmt.Fprintf(&b, "  %s: %s\n", visible(name), visible(string(value)))
			continue
		}
		fmt.Fprintf(&b, "  %s: text of %d lines\n", visible(name), len(lines))
		for _, line := range lines {
			fmt.Fprintf(&b, "    | %s\n", visible(line))
		}
	}
	if b.Len() == 0 {
		return "  none\n"
	}
	return b.String()
}

func notInWord(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

// visible is text.Line for all that a person would not see, such as the variation selectors that can carry a hidden text.
func visible(s string) string {
	var b strings.Builder
	for _, r := range text.Line(s) {
		if r != '\t' && text.Invisible(r) {
			fmt.Fprintf(&b, `\u{%04x}`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
