package config

import (
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

func (d *document) parseJSON() *problem {
	v, line, err := ParseJSON(d.source)
	if err != nil {
		return &problem{min(line, len(d.lines)), err.Error()}
	}
	d.json, d.root = true, d.fromJSON(v)
	return nil
}

// ParseJSON reads JSON with comments and trailing commas. Its error quotes nothing of the text, and is about the line returned.
func ParseJSON(source string) (v hujson.Value, line int, err error) {
	// The parser recurses without a bound, and wants a line feed after a comment.
	if !strings.Contains(source, "\n") {
		source = strings.ReplaceAll(source, "\r", "\n")
	}
	source += "\n"
	if at := tooDeep(source); at >= 0 {
		return v, 1 + strings.Count(source[:at], "\n"), errTooDeep
	}
	if v, err = hujson.Parse([]byte(source)); err != nil {
		line, column := 1, 1
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
		return v, line, fmt.Errorf("bad JSON at column %d: %s", column, jsonCause(err.Error()))
	}
	return v, 0, nil
}

// jsonCause words the parser's message, which may quote a token.
func jsonCause(message string) string {
	switch {
	case strings.Contains(message, `invalid literal: "`):
		return `a string has a line break, a tab or a lone backslash; write a backslash as \\`
	case strings.Contains(message, "invalid literal"):
		return "text must be in straight double quotes"
	case strings.Contains(message, "EOF"):
		return "the file ends early; a bracket, a quote or a comment is not closed"
	case strings.Contains(message, "after top-level value"):
		return "there is more after the closing bracket"
	case strings.Contains(message, "after object value"), strings.Contains(message, "after array value"):
		return "a comma or a closing bracket is missing"
	case strings.Contains(message, "after object name"):
		return "a colon is missing"
	}
	return "a value or a key in straight double quotes is expected"
}

// tooDeep returns the offset of the bracket that passes maxDepth, or -1.
func tooDeep(s string) int {
	depth, until := 0, ""
	for i := 0; i < len(s); i++ {
		switch rest := s[i:]; {
		case until == `"` && s[i] == '\\':
			i++
		case until != "":
			if strings.HasPrefix(rest, until) {
				i, until = i+len(until)-1, ""
			}
		case s[i] == '"':
			until = `"`
		case strings.HasPrefix(rest, "//"):
			until = "\n"
		case strings.HasPrefix(rest, "/*"):
			i, until = i+1, "*/"
		case s[i] == '[' || s[i] == '{':
			if depth++; depth > maxDepth {
				return i
			}
		case s[i] == ']' || s[i] == '}':
			depth--
		}
	}
	return -1
}

func (d *document) fromJSON(v hujson.Value) *node {
	n := &node{line: d.lineAt(v.StartOffset), start: v.StartOffset, end: v.EndOffset, flow: true}
	switch value := v.Value.(type) {
	case *hujson.Object:
		n.kind = mapping
		for _, member := range value.Members {
			n.pairs = append(n.pairs, pair{key: d.fromJSON(member.Name), value: d.fromJSON(member.Value)})
		}
	case *hujson.Array:
		n.kind = list
		for _, element := range value.Elements {
			n.items = append(n.items, d.fromJSON(element))
		}
	case hujson.Literal:
		if value.Kind() != 'n' {
			n.kind, n.text, n.typed = scalar, value.String(), value.Kind() != '"'
		}
	}
	return n
}
