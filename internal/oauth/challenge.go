package oauth

import (
	"net/http"
	"strings"
)

// Challenge returns the parameters of a response's Bearer challenge.
func Challenge(h http.Header) map[string]string {
	params := map[string]string{}
	bearer := false
	for rest := strings.Join(h.Values("WWW-Authenticate"), ","); ; {
		rest = strings.TrimLeft(rest, " \t,")
		end := strings.IndexAny(rest, " \t,=")
		if end < 0 {
			return params
		}
		word := strings.ToLower(rest[:end])
		after, isParam := strings.CutPrefix(strings.TrimLeft(rest[end:], " \t"), "=")
		if rest = after; !isParam {
			bearer = word == "bearer"
			continue
		}
		var value string
		if value, rest = paramValue(strings.TrimLeft(rest, " \t")); bearer {
			params[word] = value
		}
	}
}

func paramValue(s string) (value, rest string) {
	if !strings.HasPrefix(s, `"`) {
		if end := strings.IndexAny(s, " \t,"); end >= 0 {
			return s[:end], s[end:]
		}
		return s, ""
	}
	var b strings.Builder
	for i := 1; i < len(s); i++ {
		if s[i] == '"' {
			return b.String(), s[i+1:]
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String(), ""
}
