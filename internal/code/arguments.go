package code

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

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
func (t *tool) check(raw wire.Value) (arguments, error) {
	if !raw.IsObject() {
		return arguments{}, fmt.Errorf("the arguments of %s must be an object", t.Name)
	}
	args := arguments{values: map[string]any{}, raw: raw}
	var faults []string
	for name, member := range raw.Members() {
		var value any
		switch shape := t.Input.Properties.find(name); {
		case shape == nil:
			faults = append(faults, fmt.Sprintf("%q is not one of its arguments (%s)", text.Cut(name, 64), strings.Join(t.Input.Properties.names(), ", ")))
		case !shape.admits(member) || json.Unmarshal(member, &value) != nil:
			faults = append(faults, name+" must be "+shape.wanted())
		}
		if args.values[name] = value; len(faults) == mostFaults {
			break
		}
	}
	for _, name := range t.Input.Required {
		if raw.Get(name) == nil {
			faults = append(faults, name+" is required, and must be "+t.Input.Properties.find(name).wanted())
		}
	}
	if faults != nil {
		return arguments{}, fmt.Errorf("invalid arguments for %s: %s", t.Name, strings.Join(faults, "; "))
	}
	return args, nil
}
