package backend

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// CheckWords refuses arguments and variables that a guest's channel would split.
func (s Spec) CheckWords() error {
	if slices.ContainsFunc(slices.Concat(s.Args, s.Env), func(word string) bool { return strings.Contains(word, "\x00") }) {
		return fault.Usage("an argument or a variable holds a NUL byte").Fix("remove it: no program can be given one")
	}
	return nil
}

// Remedy says how to raise the limit.
func (l Limit) Remedy() string { return fmt.Sprintf("to allow more: raise limits.%s (--%[1]s)", l) }
