package credential

import (
	"slices"
	"strings"
	"unicode"
)

// Words splits API_KEY, --api-key and apiKey alike.
func Words(name string) []string {
	var b strings.Builder
	last := rune(0)
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			b.WriteByte(' ')
		}
		b.WriteRune(unicode.ToUpper(r))
		last = r
	}
	return strings.FieldsFunc(b.String(), NotAlphanumeric)
}

// NotAlphanumeric is false for the letters and digits of ASCII alone.
func NotAlphanumeric(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// Named says whether a name is a token's: surely, or if the value is long enough.
func Named(name string) (sure, maybe bool) {
	words := Words(name)
	if len(words) == 0 || among(words[0], "NO USE ENABLE DISABLE MAX") ||
		among(words[len(words)-1], "PATH FILE DIR URL URI ENDPOINT HOST PORT SOCK MODE TYPE METHOD SCHEME LIMIT NAME USER USERNAME EMAIL TTL ENV") {
		return false, false
	}
	for i, word := range words {
		ends := func(end string) bool { return strings.HasSuffix(word, end) }
		sure = sure || slices.ContainsFunc(strings.Fields("TOKEN SECRET PASSWORD PASSWD PASSPHRASE APIKEY"), ends) ||
			i > 0 && (among(word, "PASS PWD") || word == "KEY" && words[i-1] == "API")
		maybe = maybe || among(word, "KEY KEYS PAT PASS AUTH AUTHORIZATION CREDENTIAL CREDENTIALS COOKIE BEARER DSN JWT")
	}
	return sure, maybe
}
