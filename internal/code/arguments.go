package code

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const mostFaults = 10

// arguments have passed their tool's schema.
type arguments struct {
	values map[string]any
	raw    wire.Value
	client string
}

func (a arguments) text(name string) string {
	s, _ := a.values[name].(string)
	return s
}

// integer is for an argument whose schema keeps it within what a float64 holds.
func (a arguments) integer(name string) int64 {
	n, _ := a.values[name].(float64)
	return int64(n)
}

// exact is for one that may need all of 64 bits.
func (a arguments) exact(name string) (int64, error) {
	if n, err := strconv.ParseInt(string(a.raw.Get(name)), 10, 64); err == nil {
		return n, nil
	}
	if n, _ := a.values[name].(float64); math.Abs(n) < 1<<53 { // such as 1e3 or 2.0
		return int64(n), nil
	}
	return 0, fmt.Errorf("%s must be written in digits alone, and fit in 64 bits", name)
}

func (a arguments) timeout() time.Duration {
	return time.Duration(a.integer("timeoutMs")) * time.Millisecond
}

// check validates each argument by itself, so as to name all that need correcting.
// The validator's own words are not used: they quote the value, which may be megabytes.
func (t *tool) check(raw wire.Value) (arguments, error) {
	if !raw.IsObject() {
		return arguments{}, fmt.Errorf("the arguments of %s must be an object", t.Name)
	}
	args := arguments{values: map[string]any{}, raw: raw}
	var faults []string
	for name, member := range raw.Members() {
		var value any
		switch schema, known := t.Input.Properties[name]; {
		case !known:
			faults = append(faults, fmt.Sprintf("%q is not one of its arguments (%s)", text.Cut(name, 64), strings.Join(t.Input.PropertyOrder, ", ")))
		case json.Unmarshal(member, &value) != nil || !satisfies(schema, value):
			faults = append(faults, name+" must be "+wanted(schema))
		}
		if args.values[name] = value; len(faults) == mostFaults {
			break
		}
	}
	for _, name := range t.Input.Required {
		if raw.Get(name) == nil {
			faults = append(faults, name+" is required, and must be "+wanted(t.Input.Properties[name]))
		}
	}
	if faults != nil {
		return arguments{}, fmt.Errorf("invalid arguments for %s: %s", t.Name, strings.Join(faults, "; "))
	}
	return args, nil
}

func satisfies(schema *jsonschema.Schema, value any) bool {
	resolved, err := schema.Resolve(nil)
	return err == nil && resolved.Validate(value) == nil
}

func wanted(s *jsonschema.Schema) string {
	switch {
	case s.Enum != nil:
		return "one of " + string(encode(s.Enum))
	case s.Maximum != nil:
		return fmt.Sprintf("an integer from %.0f to %.0f", *s.Minimum, *s.Maximum)
	case s.Type == "integer":
		return "an integer"
	case s.Pattern != "":
		return fmt.Sprintf("a string that matches %s, of at most %d characters", s.Pattern, *s.MaxLength)
	case s.MaxLength != nil:
		return fmt.Sprintf("a string of at most %d characters", *s.MaxLength)
	}
	return "a " + s.Type
}
