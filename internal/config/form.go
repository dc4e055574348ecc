package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// form is a JSON Schema. A parser that refuses a value says which form it wanted,
// so the schema and completion learn a key's form from the key itself.
type form map[string]any

type formError struct {
	error
	wanted form
}

func (f form) refuse(format string, args ...any) error {
	return formError{fmt.Errorf(format, args...), f}
}

// offering names the values that an editor or a shell suggests.
func (f form) offering(values ...string) form {
	f["examples"] = values
	return f
}

// form is that of one value of the key.
func (k key) form() form {
	if e, ok := errors.AsType[formError](k.set(newDraft(Caller{}, ""), "NAME", "?")); ok {
		return e.wanted
	}
	return textForm()
}

// Values lists what a shell may suggest as the flag's value.
func (f Flag) Values() []string {
	s, _ := lookUp(strings.Split(f.key, "."))
	if f.key == "" || s.value == nil {
		return nil
	}
	values, _ := s.value.form()["examples"].([]string)
	return values
}

// textForm is any single value, since 1.10 and true are read as the text that they are.
func textForm() form { return form{"type": []string{"string", "number", "boolean"}} }

func switchForm() form {
	return form{"type": []string{"boolean", "string"}, "pattern": inAnyCase("true", "false", "yes", "no", "on", "off")}
}

func choiceForm(choices ...string) form {
	return either(form{"enum": choices}, form{"type": "string", "pattern": inAnyCase(choices...)}).offering(choices...)
}

func sizeForm() form {
	return form{
		"type": []string{"string", "number"}, "minimum": 1 << 20, "maximum": int64(1) << 50,
		"pattern": `^[ +]*[0-9.][-+0-9.eE]* *([kmgtKMGT][iI]?)?[bB]?$`,
	}.offering("256MiB", "512MiB", "1GiB", "4GiB")
}

func coresForm() form {
	return form{"type": []string{"number", "string"}, "minimum": 0.01, "maximum": 4096, "pattern": `^\+?[0-9.][-+0-9.eE]*$`}
}

func countForm(most int) form {
	return form{"type": []string{"integer", "string"}, "minimum": 1, "maximum": most, "pattern": `^\+?[0-9]+$`}
}

func durationForm() form {
	return form{"type": "string", "pattern": `^[ +]*[0-9.][0-9. nuµμsmhNUSMH]*[smhSMH] *$`}.offering("30s", "5m", "1h")
}

func rateForm() form {
	return form{"type": "string", "pattern": `^[ +]*[0-9][0-9 ]*/.`}.offering("10/s", "60/min", "1000/day")
}

// inAnyCase is a pattern for any of the words. JSON Schema's patterns have no flag for case.
func inAnyCase(words ...string) string {
	var b strings.Builder
	for _, r := range strings.Join(words, "|") {
		if upper := unicode.ToUpper(r); upper != r {
			fmt.Fprintf(&b, "[%c%c]", r, upper)
		} else {
			b.WriteRune(r)
		}
	}
	return "^(" + b.String() + ")$"
}

func either(forms ...form) form {
	if len(forms) == 1 {
		return forms[0]
	}
	return form{"anyOf": forms}
}

func listOf(item form) form { return form{"type": []string{"array", "null"}, "items": item} }

// oneOrMany is a list, or one value for a list of one.
func oneOrMany(item form) form { return either(listOf(item), item) }

// mapOf is a mapping from names of the user's.
func mapOf(value form) form {
	return form{"type": []string{"object", "null"}, "additionalProperties": value}
}

// recordOf is a mapping whose keys are fixed.
func recordOf(members map[string]form, required ...string) form {
	f := form{"type": []string{"object", "null"}, "properties": members, "additionalProperties": false}
	if required != nil {
		f["type"], f["required"] = "object", required
	}
	return f
}
