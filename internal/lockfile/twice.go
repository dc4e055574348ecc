package lockfile

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bulkhead/bulkhead/internal/text"
)

// The depths at which a lock's keys are names, whose case matters.
const serverNames, packageNames = 2, 7

// keyTwice finds what keeping both sides of a conflict leaves. The decoder
// would take the later without a word, in any case of letters, while a reviewer reads the first.
func keyTwice(content string) error {
	dec := jsontext.NewDecoder(strings.NewReader(content), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	seen := map[int]map[string]bool{}
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return nil // it has been decoded, so this is its end
		}
		depth := dec.StackDepth()
		if token.Kind() == '{' {
			seen[depth] = map[string]bool{}
		}
		if kind, n := dec.StackIndex(depth); token.Kind() != '"' || kind != '{' || n%2 == 0 {
			continue
		}
		written := token.String()
		key := written
		if depth != serverNames && depth < packageNames {
			key = strings.ToLower(strings.ToUpper(key))
		}
		if seen[depth][key] {
			return fmt.Errorf("line %d has %q a second time", 1+strings.Count(content[:dec.InputOffset()], "\n"), text.Cut(written, 80))
		}
		if seen[depth][key] = true; key == "offers" && depth == serverNames+1 {
			_ = dec.SkipValue() // a server's own text
		}
	}
}
