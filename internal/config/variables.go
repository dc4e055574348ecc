package config

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// ArgPrefix starts the only variables that an entry can read. With any other,
// an argument from a registry or a model could fetch a token that nobody granted.
const ArgPrefix = "BULKHEAD_ARG_"

// ownVariables fills in ${env:BULKHEAD_ARG_NAME} and ${env:BULKHEAD_ARG_NAME:-default},
// through which a client hands over what only it knows, such as its workspace.
func (d *draft) ownVariables(s string) (string, error) {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(s, "${env:"+ArgPrefix)
		// The default may be ${project}, whose brace is not the end.
		end := strings.IndexByte(strings.ReplaceAll(rest, projectVariable, "$(project)"), '}')
		if !opened || end < 0 {
			return out.String() + s, nil
		}
		name, fallback, hasFallback := strings.Cut(ArgPrefix+rest[:end], ":-")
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
