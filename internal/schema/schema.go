// Package schema checks JSON text against a JSON Schema of draft-07 or 2020-12.
//
// The schema may be hostile, so the work of compiling and of checking is bounded,
// and nothing is ever fetched. Values are read where they lie, and numbers are exact.
package schema

import (
	"errors"
	"strings"
)

// The limits on a schema.
const (
	MaxSize  = 1 << 20 // bytes
	maxNodes = 50_000
	// maxDepth bounds the schemas that apply inside one another during a check.
	maxDepth = 4096
)

// A check may take baseSteps, and stepsPerByte more for each byte of the value. A step is some tens of nanoseconds.
const (
	baseSteps    = 2 << 20
	stepsPerByte = 4
	bytesPerStep = 16
)

// mostFaults is how many faults one error lists.
const mostFaults = 8

// ErrTooCostly is the outcome of a check that was given up.
var ErrTooCostly = errors.New("they are too large or complex to check")

// Schema is safe for concurrent use.
type Schema struct {
	root    *node
	strict  bool
	dynamic bool
	skipped error
}

// Compile reads a schema, which is valid JSON, as the specification says: unknown
// keywords and formats are notes. A pattern that can't be compiled is skipped.
func Compile(source []byte) (*Schema, error) { return compile(source, false) }

// CompileStrict reads a schema that is a policy. Whatever would not be enforced is an
// error, formats are checked, and a key that only resembles one that it names is refused.
func CompileStrict(source []byte) (*Schema, error) { return compile(source, true) }

// Skipped says which part of the schema is not checked, or is nil.
func (s *Schema) Skipped() error { return s.skipped }

// Check returns nil, an *Error or ErrTooCostly. Value is valid JSON with no white space around it.
func (s *Schema) Check(value []byte) error {
	steps := baseSteps + stepsPerByte*len(value)
	r := run{schema: s, steps: steps}
	ok := r.check(s.root, value, nil)
	switch {
	case r.steps < 0:
		return ErrTooCostly
	case r.undecided, ok && r.veto == nil:
		return nil
	}
	// Words are found by a second run, so that a value that fits pays nothing for them.
	r = run{schema: s, steps: steps, explain: true}
	r.check(s.root, value, nil)
	if r.veto != nil {
		r.faults = []fault{*r.veto}
	}
	if r.faults == nil || r.steps < 0 {
		r.faults = []fault{{problem: "do not fit the schema"}}
	}
	return &Error{r.faults}
}

// Error says what to correct. It quotes keys, and never a value.
type Error struct{ faults []fault }

func (e *Error) Error() string { return words(e.faults, false) }

// Redacted is Error without the keys that the schema does not name.
func (e *Error) Redacted() string { return words(e.faults, true) }

type fault struct {
	path    []step
	problem string
	// alternatives holds the first fault of each way in which the value might have fitted.
	alternatives []fault
}

// step is a key, or an index in brackets.
type step struct {
	text  string
	named bool // by the schema
}

func words(faults []fault, redact bool) string {
	var all []string
	for _, f := range faults {
		all = append(all, f.words(redact))
	}
	return strings.Join(all, "; ")
}

func (f fault) words(redact bool) string {
	path := ""
	for _, s := range f.path {
		if redact && !s.named {
			s.text = ".*"
		}
		path += s.text
	}
	if path = strings.TrimPrefix(path, "."); path == "" {
		path = "the arguments"
	}
	if f.alternatives == nil {
		return path + " " + f.problem
	}
	var ways []string
	for _, a := range f.alternatives {
		ways = append(ways, a.words(redact))
	}
	return path + " " + f.problem + " (" + strings.Join(ways, ", or ") + ")"
}
