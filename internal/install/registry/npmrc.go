package registry

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// npmrc holds npm's settings. The first value that is given for a key stays.
type npmrc map[string]string

func (rc npmrc) put(key, value string) {
	if _, ok := rc[key]; !ok {
		rc[key] = value
	}
}

func (rc npmrc) loadEnv(prefix string, env map[string]string) {
	// Backward, so that the lower-case spelling wins.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(env))) {
		if len(name) <= len(prefix) || !strings.EqualFold(name[:len(prefix)], prefix) || env[name] == "" {
			continue
		}
		key := name[len(prefix):]
		if !strings.HasPrefix(key, "//") {
			key = strings.ToLower(key[:1] + strings.ReplaceAll(key[1:], "_", "-"))
		}
		rc.put(key, expand(strings.TrimSpace(env[name]), env))
	}
}

func (rc npmrc) loadFile(path string, env map[string]string) error {
	content, err := read(path)
	file := map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(content, "\r", "\n")) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
			break // npm reads no section
		}
		key, value, ok := strings.Cut(line, "=")
		if key = expand(unquote(key), env); key == "" {
			continue
		}
		if !ok {
			value = "true"
		}
		value = expand(unquote(value), env)
		if list, ok := strings.CutSuffix(key, "[]"); ok {
			key, value = list, strings.TrimSpace(file[list]+"\n"+value)
		}
		file[key] = value
	}
	for key, value := range file {
		rc.put(key, value)
	}
	return err
}

// unquote takes the quotes, or else a trailing comment, off a key or value.
func unquote(s string) string {
	s = strings.TrimSpace(s)
	var quoted string
	if json.Unmarshal([]byte(s), &quoted) == nil {
		return quoted
	}
	if len(s) > 1 && s[0] == '\'' && s[len(s)-1] == '\'' {
		return s[1 : len(s)-1]
	}
	var b strings.Builder
	for i := 0; i < len(s) && s[i] != ';' && s[i] != '#'; i++ {
		if s[i] == '\\' && i+1 < len(s) && strings.Contains(`\;#`, s[i+1:i+2]) {
			i++
		}
		b.WriteByte(s[i])
	}
	return strings.TrimSpace(b.String())
}

// expand replaces ${NAME}, which stays if it is not set, and ${NAME?}, which goes.
func expand(s string, env map[string]string) string {
	before, rest, _ := strings.Cut(s, "${")
	reference, after, closed := strings.Cut(rest, "}")
	if !closed {
		return s
	}
	// Of the backslashes before it, each pair stands for one, and one more keeps it as written.
	plain := strings.TrimRight(before, `\`)
	escapes := len(before) - len(plain)
	if before = before[:len(plain)+escapes/2]; escapes%2 == 1 {
		return before + "${" + reference + "}" + expand(after, env)
	}
	name, optional := strings.CutSuffix(reference, "?")
	value, set := env[name]
	if !set && !optional {
		value = "${" + name + "}"
	}
	return before + value + expand(after, env)
}
