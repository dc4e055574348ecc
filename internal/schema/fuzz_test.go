package schema

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/text"
)

// FuzzCheck holds that a verdict doesn't depend on white space, and that its words are plain text.
func FuzzCheck(f *testing.F) {
	f.Add(`{"type":"object","required":["n"],"properties":{"n":{"multipleOf":0.5,"maximum":1e3},"s":{"pattern":"^\\d+$","format":"uri"}},"additionalProperties":false}`, `{"n":1.5,"s":"1"}`)
	f.Add(`{"$defs":{"a":{"anyOf":[{"$ref":"#"},{"items":{"$ref":"#/$defs/a"},"uniqueItems":true}]}},"$ref":"#/$defs/a","unevaluatedItems":false}`, `[[1,"\u0031"],{}]`)
	f.Add(`{"$schema":"http://json-schema.org/draft-07/schema#","dependencies":{"a":["b"]},"if":{"const":{"a":1}},"then":{"enum":[null]},"propertyNames":{"maxLength":2}}`, `{"a":1}`)
	f.Fuzz(func(t *testing.T, source, value string) {
		s, err := Compile([]byte(source))
		value = strings.TrimSpace(value)
		var spaced bytes.Buffer
		if err != nil || json.Indent(&spaced, []byte(value), "", " ") != nil {
			return
		}
		tight, loose := s.Check([]byte(value)), s.Check(spaced.Bytes())
		if (tight == nil) != (loose == nil) {
			t.Fatalf("%v, but with spaces %v", tight, loose)
		}
		if tight != nil && text.Line(tight.Error()) != tight.Error() {
			t.Fatalf("the refusal is %q", tight)
		}
	})
}
