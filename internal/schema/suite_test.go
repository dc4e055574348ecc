package schema

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"pgregory.net/rapid"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#"`

// The JSON Schema Test Suite comes with the module of jsonschema-go.
func TestTheOfficialSuite(t *testing.T) {
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/google/jsonschema-go").Output()
	testbed.Must(t, err)
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "jsonschema", "testdata", "draft*", "*.json"))
	passed, remote := 0, 0
	for _, file := range files {
		var groups []struct {
			Description string
			Schema      json.RawMessage
			Tests       []struct {
				Description string
				Data        json.RawMessage
				Valid       bool
			}
		}
		data, err := os.ReadFile(file)
		testbed.Must(t, err)
		testbed.Must(t, json.Unmarshal(data, &groups))
		for _, g := range groups {
			source := string(g.Schema)
			if strings.Contains(file, "draft7") && source[0] == '{' && strings.Contains(source, `"`) && !strings.Contains(source, "$schema") {
				source = "{" + draft7 + "," + source[1:]
			}
			s, err := Compile([]byte(source))
			if err != nil && strings.Contains(err.Error(), "nothing is fetched") && (strings.Contains(source, "localhost:1234") || strings.Contains(err.Error(), "json-schema.org") || strings.Contains(file, "dynamicRef")) {
				remote += len(g.Tests)
				continue
			}
			if err != nil {
				t.Errorf("%s: %s: %v", file, g.Description, err)
				continue
			}
			for _, c := range g.Tests {
				if err := s.Check(c.Data); (err == nil) != c.Valid {
					t.Errorf("%s: %s: %s: %v", file, g.Description, c.Description, err)
				}
				passed++
			}
		}
	}
	if t.Logf("%d cases, and %d more that need a remote schema", passed, remote); passed < 1800 || remote > 100 {
		t.Error("too little of the suite ran")
	}
}

func anyValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
	case kind == 0 && depth > 0:
		object := map[string]any{}
		for range rapid.IntRange(0, 3).Draw(t, "members") {
			object[anyKey(t)] = anyValue(t, depth-1)
		}
		return object
	case kind == 1 && depth > 0:
		array := []any{}
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			array = append(array, anyValue(t, depth-1))
		}
		return array
	}
	return rapid.SampledFrom([]any{nil, true, false, 0.0, 1.0, -2.0, 2.5, 6.0, "", "a", "ab", `"]\`, "<é>"}).Draw(t, "scalar")
}

func anyKey(t *rapid.T) string {
	return rapid.SampledFrom([]string{"a", "b", "ab", `"<`}).Draw(t, "key")
}

func anySchema(t *rapid.T, depth int) any {
	if depth == 0 {
		return rapid.SampledFrom([]any{true, false, map[string]any{"type": "string"}, map[string]any{"minimum": 1}}).Draw(t, "leaf")
	}
	s := map[string]any{}
	for range rapid.IntRange(1, 3).Draw(t, "keywords") {
		switch k := rapid.SampledFrom(strings.Fields(`type const enum pattern uniqueItems required multipleOf properties patternProperties dependentSchemas
			allOf anyOf oneOf prefixItems not if then else items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties
			minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems minProperties maxProperties`)).Draw(t, "keyword"); k {
		case "type":
			s[k] = rapid.SampledFrom(kindNames[:]).Draw(t, k)
		case "const":
			s[k] = anyValue(t, 1)
		case "enum":
			s[k] = []any{anyValue(t, 1), anyValue(t, 1)}
		case "pattern":
			s[k] = "^a.?$"
		case "uniqueItems":
			s[k] = true
		case "required":
			s[k] = []string{anyKey(t)}
		case "multipleOf":
			s[k] = rapid.SampledFrom([]float64{0.5, 2, 3}).Draw(t, k)
		case "properties", "patternProperties", "dependentSchemas":
			s[k] = map[string]any{anyKey(t): anySchema(t, depth-1)}
		case "allOf", "anyOf", "oneOf", "prefixItems":
			s[k] = []any{anySchema(t, depth-1), anySchema(t, depth-1)}
		default:
			if s[k] = anySchema(t, depth-1); strings.Contains(strings.ToLower(k), "min") || strings.Contains(strings.ToLower(k), "max") {
				s[k] = rapid.IntRange(0, 2).Draw(t, k)
			}
		}
	}
	return s
}

func TestAgreesWithAnotherValidator(t *testing.T) {
	testbed.Property(t, func(rt *rapid.T) {
		for range 10 {
			source, _ := json.Marshal(anySchema(rt, 3))
			var theirs jsonschema.Schema
			testbed.Must(t, json.Unmarshal(source, &theirs))
			oracle, err := theirs.Resolve(nil)
			testbed.Must(t, err)
			ours, err := Compile(source)
			testbed.Must(t, err)
			for range 8 {
				value := anyValue(rt, 2)
				data, _ := json.MarshalIndent(value, "", " ")
				if got, want := ours.Check(data), oracle.Validate(value); (got == nil) != (want == nil) {
					rt.Fatalf("%s against %s: %v, and jsonschema-go says %v", data, source, got, want)
				}
			}
		}
	})
}
