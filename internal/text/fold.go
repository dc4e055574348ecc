package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold is the same for names that a lax reader may take for one another: those
// that differ in case, in Unicode form, or by spaces and invisible characters.
func Fold(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r >= utf8.RuneSelf-1 }) {
		return strings.ToLower(s)
	}
	return strings.Map(func(r rune) rune {
		if r == ' ' || Invisible(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKC.String(s))
}

// Invisible reports whether a character shows as nothing, or as a space that it is not.
func Invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	const blankBraille, nullNotehead = 0x2800, 0x1d159
	return !unicode.IsPrint(r) || r == blankBraille || r == nullNotehead ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
