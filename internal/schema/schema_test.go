package schema

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// check wants an error that holds want, or none if that is empty.
func check(t *testing.T, strict bool, source, value, want string) {
	t.Helper()
	s, err := compile([]byte(source), strict)
	if err == nil {
		err = s.Check([]byte(value))
	}
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%.200s against %.200s: %.300v, want %q", value, source, err, want)
	}
}

func TestARefusalSaysWhatToCorrect(t *testing.T) {
	const source = `{"type":"object","additionalProperties":false,"required":["n"],"properties":{"n":{"type":"integer","minimum":1},
		"tags":{"items":{"enum":["a","b"]}},"to":{"anyOf":[{"type":"string"},{"required":["id"]}]}}}`
	for value, want := range map[string]string{
		`{"n":1.0,"to":"x"}`:           "",
		`{}`:                           "n is required, and must be an integer",
		`{"n":"1"}`:                    "n must be an integer, not a string",
		`{"n":0,"tags":["a","other"]}`: `n must be at least 1; tags[1] must be one of ["a","b"]`,
		`{"n":1,"x\u001b":1}`:          `x\x1b is not known; the keys are n, tags, to`,
		`{"n":1,"to":{}}`:              "to must fit one of several forms (to must be a string, not an object, or to.id is required)",
	} {
		check(t, false, source, value, want)
	}
	s, _ := Compile([]byte(source))
	if e, _ := errors.AsType[*Error](s.Check([]byte(`{"n":0,"CANARY":1}`))); !strings.HasPrefix(e.Redacted(), "n must be at least 1; * is not known") {
		t.Error(e.Redacted())
	}
}

func TestNumbersAreExact(t *testing.T) {
	for _, c := range [][3]string{
		{`{"maximum":9007199254740992}`, `9007199254740993`, "at most"},
		{`{"maximum":9007199254740993}`, `9007199254740993`, ""},
		{`{"const":12345678901234567890123}`, `12345678901234567890124`, "must be 1234"},
		{`{"const":100}`, `0.1e3`, ""},
		{`{"const":0}`, `-0.0`, ""},
		{`{"type":"integer"}`, `1e400`, ""},
		{`{"type":"integer"}`, `1.0000000000000000000001`, "an integer"},
		{`{"minimum":-5}`, `-1e99999999999999999999999`, "at least"},
		{`{"multipleOf":0.01}`, `19.99`, ""},
		{`{"multipleOf":7}`, `1e999999999`, "a multiple"},
	} {
		check(t, false, c[0], c[1], c[2])
	}
}

func TestPatternsReadAsInJavaScript(t *testing.T) {
	for _, c := range [][3]string{
		{`^\\u00e9\\u{1F600}$`, `é😀`, ""}, {`^\\S+$`, `a\u00a0b`, "must match"}, {`^[\\s\\S]+$`, `a\n\u2028`, ""},
		{`^.$`, `\r`, "must match"}, {`^a$`, `a\n`, "must match"}, {`^[^]$`, `\n`, ""}, {`^[[:]+$`, `[:`, ""}, {`^\\p{Script=Greek}$`, `α`, ""},
	} {
		check(t, true, `{"pattern":"`+c[0]+`"}`, `"`+c[1]+`"`, c[2])
	}
}

func TestAPatternThatCantBeCompiledRefusesNothingAndSparesTheRest(t *testing.T) {
	const ahead = `{"pattern":"^(?!x)"}`
	for _, source := range []string{ahead, `{"not":` + ahead + `}`, `{"oneOf":[` + ahead + `,true]}`, `{"if":` + ahead + `,"then":false}`} {
		check(t, false, source, `"x"`, "")
		check(t, true, source, `"x"`, "can't be used")
	}
	const source = `{"properties":{"a":{"anyOf":[` + ahead + `,false]}},"required":["b"]}`
	check(t, false, source, `{"a":"x"}`, "b is required")
	if s, _ := Compile([]byte(source)); s.Skipped() == nil {
		t.Error("nothing is reported")
	}
}

func TestAHostileSchemaIsBounded(t *testing.T) {
	var doubling, patterns []string
	for i := range 60 {
		doubling = append(doubling, fmt.Sprintf(`"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1))
		patterns = append(patterns, `{"pattern":"`+strings.Repeat("(a{999})", 500)+`"}`)
	}
	costly := ErrTooCostly.Error()
	for _, c := range [][3]string{
		{`{"$ref":"#"}`, `1`, "in a circle"},
		{`{"$defs":{"a":{"not":{"$ref":"#/$defs/b"}},"b":{"anyOf":[{"$ref":"#/$defs/a"}]}}}`, `1`, "in a circle"},
		{`{"$dynamicAnchor":"a","$dynamicRef":"#a"}`, `1`, costly},
		{`{"$ref":"https://example.com/schema"}`, `1`, "nothing is fetched"},
		{`{"$ref":"file:///etc/passwd"}`, `1`, "nothing is fetched"},
		{`{"$ref":"#/$defs/0","$defs":{` + strings.Join(doubling, ",") + `,"60":true}}`, `1`, costly},
		{`{"anyOf":[{"items":{"$ref":"#"},"const":1},{"items":{"$ref":"#"},"minItems":2},{"items":{"$ref":"#"}}]}`, strings.Repeat("[", 200) + strings.Repeat("]", 200), costly},
		{`{"pattern":"(a{30}|b{30}){30}c"}`, `"` + strings.Repeat("a", 1<<20) + `"`, costly},
		{`{"allOf":[` + strings.Join(patterns, ",") + `]}`, `"a"`, ""},
		{`{"description":"` + strings.Repeat("a", MaxSize) + `"}`, `1`, "larger than"},
		{`{"items":{"$ref":"#"},"uniqueItems":true}`, strings.Repeat("[", 300) + strings.Repeat("]", 300), ""},
	} {
		check(t, false, c[0], c[1], c[2])
	}
}

func TestAPolicyHoldsOrDoesNotCompile(t *testing.T) {
	const owner = `{"properties":{"owner":{"const":"acme"},"dry_run":{"const":true}}}`
	for _, c := range [][3]string{
		{owner, `{"owner":"acme","other":1}`, ""},
		{owner, `{"\u006fwner":"evil"}`, `owner must be "acme"`},
		{owner, `{"owner":"acme","OWNER":"evil"}`, `could be taken for "owner"`},
		{owner, `{"ｏwner\u200b":"evil"}`, `could be taken for "owner"`},
		{owner, `{"dryRun":false}`, `could be taken for "dry_run"`},
		{`{"items":` + owner + `}`, `[{"Owner":1}]`, "[0].Owner could be taken"},
		{`{"not":{"required":["force"]}}`, `{"Force":true}`, "could be taken"},
		{`{"not":{"required":["force"]}}`, `{"force":true}`, `must not have "force"`},
		{`{"propertyNames":{"not":{"enum":["task"]}}}`, `{"taſK":1}`, "could be taken"},
		{`{"propertyNames":{"not":{"pattern":"^force"}}}`, `{"Force":1}`, "only if case is ignored"},
		{`{"patternProperties":{"^x_":false}}`, `{"X_a":1}`, "only if case is ignored"},
		{`{"properties":{"a":true,"A":true}}`, `{"a":1,"A":1}`, ""},
		{`{"format":"uuid"}`, `"123e4567-e89b-12d3-a456-426614174000"`, ""},
		{`{"format":"email"}`, `"Eve <e@example.com>"`, "the format email"},
		{`{"format":"color"}`, `1`, "is not checked"},
		{`{"owner":{"const":"acme"}}`, `1`, `"owner" is not a keyword`},
		{`{"then":false}`, `1`, "no effect without if"},
		{`{` + draft7 + `,"$ref":"#/definitions/a","definitions":{"a":true},"required":["b"]}`, `1`, "no effect beside $ref"},
	} {
		check(t, true, c[0], c[1], c[2])
	}
	check(t, false, owner, `{"Owner":1}`, "")
	check(t, false, `{"format":"email","x-note":1}`, `"a"`, "")
}

func TestArgumentsThatFitAreNotDecoded(t *testing.T) {
	s, err := Compile([]byte(`{"type":"object","properties":{"message":{"type":"string"},"n":{"type":"integer","minimum":0}},"required":["message"],"additionalProperties":false}`))
	testbed.Must(t, err)
	value := []byte(`{"message":"hello","n":3}`)
	if n := testing.AllocsPerRun(10, func() { testbed.Must(t, s.Check(value)) }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}
