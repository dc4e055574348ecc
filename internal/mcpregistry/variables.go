package mcpregistry

import (
	"errors"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
)

func isVariable(name string) bool {
	return len(name) <= 128 && isWord("x"+name, "_") && name != "" && (name[0] < '0' || name[0] > '9')
}

// steersHTTP reports whether a header is the protocol's, or a proxy's.
func steersHTTP(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains([]string{"accept", "accept-encoding", "content-type", "content-encoding", "expect", "origin", "forwarded", "last-event-id"}, name) ||
		strings.HasPrefix(name, "mcp-") || strings.HasPrefix(name, "proxy-") || strings.HasPrefix(name, "x-forwarded-")
}

// soundsSecret catches a credential that its publisher didn't mark, which would else be written to the config.
func soundsSecret(name string) bool {
	name = "_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	return slices.ContainsFunc([]string{"_TOKEN", "_SECRET", "PASSWORD", "_API_KEY", "_APIKEY", "_ACCESS_KEY", "_SECRET_KEY", "_PRIVATE_KEY", "_AUTHORIZATION"},
		func(end string) bool { return strings.HasSuffix(name, end) })
}

// Literal refuses a value that the config would not keep as it is, or that a person couldn't read.
func Literal(value string) error {
	first, _, _ := strings.Cut(strings.ReplaceAll(value, `\`, "/"), "/")
	switch {
	case len(value) > maxValue:
		return errors.New("it is longer than 4096 bytes")
	case text.Line(value) != value:
		return errors.New("it has a control or invisible character")
	case strings.Contains(value, "${"):
		return errors.New("it has a ${…}, which could stand for something of yours")
	case first == "~" || first == "." || first == "..":
		return errors.New("it would stand for a folder of yours")
	}
	return nil
}
