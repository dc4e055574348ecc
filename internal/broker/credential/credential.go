// Package credential tells the tokens that people write in variables and
// arguments from settings. It guesses, and errs toward a token.
//
// It looks at nothing but the text: a server's pins are named after its redacted
// command, and must not move with a file that the server can make. For the same
// reason, a change in what counts as a token pins such servers afresh.
package credential

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/bulkhead/bulkhead/internal/broker"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	redacted = "REDACTED"
	// long is the length from which a doubtful name makes its value a token.
	long    = 8
	keyMark = "PRIVATE KEY-----"
)

// In reports whether a value is or holds a token, by its name if it has one and by its form.
func In(name, value string) bool {
	return find(name, value) != nil || strings.Contains(value, keyMark) && !IsPath(value)
}

// Redact returns a command without its tokens.
func Redact(argv []string) []string {
	words := slices.Clone(argv)
	for i, word := range argv {
		name, value := "", word
		if key, rest, joined := strings.Cut(word, "="); joined && strings.HasPrefix(key, "-") {
			name, value = key, rest
		} else if i > 0 && strings.HasPrefix(argv[i-1], "-") && !strings.Contains(argv[i-1], "=") && !strings.HasPrefix(word, "--") {
			name = argv[i-1]
		}
		if header, rest, ok := strings.Cut(value, ": "); ok && !strings.Contains(header, " ") && !In(name, header) {
			name, value = header, rest
		}
		if manifest.SecretsIn(value) == nil {
			words[i] = word[:len(word)-len(value)] + without(value, find(name, value))
		}
	}
	return words
}

func without(value string, tokens []string) string {
	for _, token := range slices.Compact(tokens) {
		if token != value && (strings.Contains(token, "$(") || strings.Contains(token, "`")) {
			continue // a shell would run it, so whoever reads the line must see it
		}
		if len(token) >= long {
			value = strings.ReplaceAll(value, token, redacted)
		} else if at := strings.LastIndex(value, token); at >= 0 { // a short one may also be a part of its name
			value = value[:at] + redacted + value[at+len(token):]
		}
	}
	return value
}

// find returns the parts of value that are tokens.
func find(name, value string) (tokens []string) {
	sure, maybe := Named(name)
	switch {
	case strings.TrimSpace(value) == "", among(strings.ToLower(value), "true false yes no on off none 0 1"):
		return nil
	case IsPath(value) && !sure && randomRuns(value[strings.LastIndexAny(value, `/\`)+1:]) == nil:
		return nil
	case sure, maybe && len(value) >= long, strings.HasPrefix(value, "-----BEGIN") && strings.Contains(value, keyMark):
		return []string{value}
	}
	// Of a key among other text only its lines go, or the mark alone would hide a script.
	if _, rest, ok := strings.Cut(value, keyMark); ok {
		body, _, _ := strings.Cut(strings.ReplaceAll(rest, `\n`, "\n"), "-----END")
		tokens = slices.DeleteFunc(strings.Fields(body), func(line string) bool {
			return len(line) < 2*long || strings.ContainsFunc(line, func(r rune) bool { return NotAlphanumeric(r) && !strings.ContainsRune("+/=", r) })
		})
	}
	// A shell's line, a header, JSON or a connection string may hold one.
	fields := strings.FieldsFunc(value, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"';,{}`, r) })
	if len(fields) > 1 && !strings.ContainsFunc(value, unicode.IsSpace) {
		tokens = append(tokens, byForm(value)...) // a URL's password may have one of those marks
	}
	for i, field := range fields {
		key, rest, cut := strings.Cut(field, "=")
		if !cut {
			key, rest, cut = strings.Cut(field, ":")
		}
		if next := slices.DeleteFunc(slices.Clone(fields[i+1:min(i+3, len(fields))]), func(s string) bool { return s == ":" }); rest == "" && len(next) > 0 {
			rest, cut = next[0], cut || strings.HasPrefix(key, "--") || key == "Bearer" || fields[i+1] == ":"
		}
		scheme := among(strings.ToLower(rest), "bearer basic token")
		if at := i + 1 + slices.Index(fields[i+1:], rest); scheme && at+1 < len(fields) {
			rest = fields[at+1]
		}
		if sure, maybe := Named(key); cut && rest != "" && (sure || strings.EqualFold(key, "pwd") || maybe && (len(rest) >= long || scheme)) {
			tokens = append(tokens, rest)
		} else if cut {
			tokens = append(tokens, byForm(rest)...)
		}
		tokens = append(tokens, byForm(field)...)
	}
	return tokens
}

func byForm(value string) []string {
	if scheme, rest, ok := strings.Cut(value, "://"); ok && !strings.Contains(scheme, "=") {
		return inURL(value, rest)
	}
	odd := func(r rune) bool { return NotAlphanumeric(r) && !strings.ContainsRune("_-.+=/", r) }
	if len(value) >= 20 && !IsPath(value) && !strings.ContainsFunc(value, odd) && (broker.HasPublicPrefix(value) || len(value) >= 32 && randomRuns(value) != nil) {
		return []string{value}
	}
	return nil
}

// inURL takes a URL, and what follows its scheme. One with a password that is not escaped doesn't parse.
func inURL(address, rest string) (tokens []string) {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		for pair := range strings.SplitSeq(u.RawQuery, "&") {
			if key, value, _ := strings.Cut(pair, "="); In(key, value) {
				tokens = append(tokens, value)
			}
		}
		if !strings.HasPrefix(u.Scheme, "git") {
			tokens = append(tokens, randomRuns(u.Path)...)
		}
		if u.User == nil {
			return tokens
		}
		rest = rest[:strings.IndexAny(rest+"/", "/?#")]
	}
	login := rest[:max(0, strings.LastIndex(rest, "@"))]
	if _, password, _ := strings.Cut(login, ":"); password != "" {
		return append(tokens, password)
	} else if login != "" && login != "git" {
		return append(tokens, login)
	}
	return tokens
}

// randomRuns finds twenty letters and digits together, with some of each.
func randomRuns(s string) (runs []string) {
	for run := range strings.FieldsFuncSeq(s, NotAlphanumeric) {
		if len(run) >= 20 && strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter) {
			runs = append(runs, run)
		}
	}
	return runs
}

// IsPath reports whether a value starts as a file's path does, on any system.
func IsPath(s string) bool {
	return strings.HasPrefix(s, "/") || strings.HasPrefix(s, "~/") || strings.HasPrefix(s, "./") || len(s) > 2 && s[1] == ':' && (s[2] == '\\' || s[2] == '/')
}
