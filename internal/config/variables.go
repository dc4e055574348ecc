package config

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// ownVariables fills in ${env:NAME} and ${env:NAME:-default}, through which a
// client hands over what only it knows, such as its workspace.
func (d *draft) ownVariables(s string) (string, error) {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(s, "${env:")
		// The default may be ${project}, whose brace is not the end.
		end := strings.IndexByte(strings.ReplaceAll(rest, projectVariable, "$(project)"), '}')
		if !opened || end < 0 {
			return out.String() + s, nil
		}
		name, fallback, hasFallback := strings.Cut(rest[:end], ":-")
		value := cmp.Or(d.caller.env[name], os.Getenv(name))
		if value == "" && !hasFallback {
			return "", situationalError{fmt.Errorf("the variable %s is not set; set it where Bulkhead is started", quoteKey(name))}
		} else if value == "" {
			value = fallback
		}
		d.filledIn = append(d.filledIn, name)
		out.WriteString(before + value)
		s = rest[end+1:]
	}
}
