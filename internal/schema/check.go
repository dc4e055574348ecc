package schema

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/text"
)

// mostAlternatives is how many ways to fit one fault lists.
const mostAlternatives = 4

// run is one check. Once steps is below zero, its outcome means nothing.
type run struct {
	schema       *Schema
	steps, depth int
	scope        []*resource // kept only if the schema is dynamic
	// doubts counts the skipped patterns that were taken to match. Undecided is
	// set if one may thereby have made the value fail.
	doubts    int
	undecided bool
	veto      *fault

	explain bool
	nesting int // of alternatives
	path    []step
	faults  []fault
}

func (r *run) spend(steps int) bool {
	r.steps -= steps
	return r.steps >= 0
}

// fail notes a fault, and returns false.
func (r *run) fail(problem func() string) bool {
	if r.explain && len(r.faults) < mostFaults && r.spend(16+len(r.path)) {
		r.faults = append(r.faults, fault{path: slices.Clone(r.path), problem: problem()})
	}
	return false
}

// done reports whether there is no more to learn, given the outcome so far.
func (r *run) done(ok bool) bool {
	return r.steps < 0 || !ok && (!r.explain || len(r.faults) >= mostFaults)
}

// check marks in seen, if that is not nil, the members or items that n evaluates.
func (r *run) check(n *node, v []byte, seen []bool) bool {
	if r.depth == maxDepth {
		r.steps = -1
	}
	if !r.spend(1 + len(v)/(16*bytesPerStep)) {
		return false
	}
	if n.never {
		return r.fail(func() string { return "must be left out" })
	}
	if n.types != anyKind && !n.types.admits(v) {
		return r.fail(func() string { return fmt.Sprintf("must be %v, not %v", n.types, kindOf(v)) })
	}
	entered := r.schema.dynamic && (len(r.scope) == 0 || r.scope[len(r.scope)-1] != n.resource)
	if r.depth++; entered {
		r.scope = append(r.scope, n.resource)
	}
	ok := r.apply(n, v, seen)
	if r.depth--; entered {
		r.scope = r.scope[:len(r.scope)-1]
	}
	return ok
}

func (r *run) apply(n *node, v []byte, outer []bool) bool {
	rest := n.unevaluatedProperties
	if v[0] != '{' {
		if rest = nil; v[0] == '[' {
			rest = n.unevaluatedItems
		}
	}
	var seen []bool
	if outer != nil || rest != nil {
		seen = make([]bool, r.count(v))
	}
	ok := true
	for _, set := range n.values {
		if !set.identities[string(r.identity(nil, v))] {
			return r.fail(func() string { return set.words })
		}
	}
	switch kindOf(v) {
	case kindObject:
		ok = r.object(n, v, seen)
	case kindArray:
		ok = r.array(n, v, seen)
	case kindString:
		ok = r.string(n, v)
	case kindNumber:
		ok = r.number(n, v)
	}
	if ok = !r.done(ok) && r.combine(n, v, seen) && ok; ok && rest != nil {
		for c := walk(v); !r.done(ok) && c.next(); {
			ok = (seen[c.index] || r.child(rest, &c, false)) && ok
			seen[c.index] = true
		}
	}
	// What a failed schema evaluated does not count.
	for i := range outer {
		outer[i] = outer[i] || ok && seen[i]
	}
	return ok
}

func (r *run) count(v []byte) int {
	c := walk(v)
	for c.next() {
	}
	r.spend(c.index + 1 + len(v)/bytesPerStep)
	return c.index + 1
}

// combine applies the schemas that speak of the same value.
func (r *run) combine(n *node, v []byte, seen []bool) bool {
	ok := n.ref == nil || r.check(n.ref, v, seen)
	if target := n.dynamicRef; target != nil && r.spend(len(r.scope)) {
		if i := slices.IndexFunc(r.scope, func(in *resource) bool { return in.dynamic[n.dynamicName] != nil }); i >= 0 && n.dynamicName != "" {
			target = r.scope[i].dynamic[n.dynamicName]
		}
		ok = r.check(target, v, seen) && ok
	}
	for _, sub := range n.allOf {
		if ok = r.check(sub, v, seen) && ok; r.done(ok) {
			return false
		}
	}
	if n.anyOf != nil && !r.choose(n.anyOf, v, seen, false) || n.oneOf != nil && !r.choose(n.oneOf, v, seen, true) {
		return false
	}
	if n.not != nil && r.try(n.not, v, nil) {
		return r.fail(func() string { return n.not.forbids() })
	}
	if n.when != nil {
		branch := n.orElse
		if r.try(n.when, v, seen) {
			branch = n.then
		}
		ok = (branch == nil || r.check(branch, v, seen)) && ok
	}
	return ok
}

// try checks a schema that the value need not fit.
func (r *run) try(n *node, v []byte, seen []bool) bool {
	explain, doubts := r.explain, r.doubts
	r.explain = false
	ok := r.check(n, v, seen)
	r.explain, r.undecided = explain, r.undecided || ok && r.doubts > doubts
	return ok
}

func (r *run) choose(ways []*node, v []byte, seen []bool, exactlyOne bool) bool {
	fits, undecided := 0, r.undecided
	for _, way := range ways {
		if r.steps >= 0 && r.try(way, v, seen) {
			if fits++; !exactlyOne && seen == nil {
				break
			}
		}
	}
	if fits == 1 || fits > 1 && !exactlyOne {
		r.undecided = undecided // a doubt has only helped
		return true
	}
	if fits > 1 {
		return r.fail(func() string { return "must fit only one of the forms that the schema gives" })
	}
	before := len(r.faults)
	r.fail(func() string { return "must fit one of several forms" })
	for i := 0; len(r.faults) > before && i < min(len(ways), mostAlternatives) && r.nesting < 2; i++ {
		kept := r.faults
		r.faults, r.nesting = nil, r.nesting+1
		r.check(ways[i], v, nil)
		kept[before].alternatives = append(kept[before].alternatives, r.faults[:min(len(r.faults), 1)]...)
		r.faults, r.nesting = kept, r.nesting-1
	}
	return false
}

// forbids words a schema that a value must not fit.
func (n *node) forbids() string {
	switch {
	case len(n.values) == 1:
		return "must not" + n.values[0].words[len("must"):]
	case n.pattern != nil:
		return "must not match " + quote(n.pattern.source)
	case len(n.required) == 1 && n.properties == nil:
		return "must not have " + quote(n.required[0])
	}
	return "must not have a form that the schema forbids"
}

func (r *run) within(s span, n int, unit string) bool {
	switch {
	case n < s.least:
		return r.fail(func() string { return fmt.Sprintf("must have at least %d %s", s.least, unit) })
	case n > s.most:
		return r.fail(func() string { return fmt.Sprintf("must have at most %d %s", s.most, unit) })
	}
	return true
}

func (r *run) string(n *node, v []byte) bool {
	if n.length.least == 0 && n.length.most >= len(v) && n.pattern == nil && n.isFormat == nil {
		return true
	}
	if !r.spend(len(v) / bytesPerStep) {
		return false
	}
	switch s := unquote(v); {
	case !r.within(n.length, utf8.RuneCount(s), "characters"):
		return false
	case n.pattern != nil && !r.match(n.pattern, n.pattern.exact, s):
		return r.fail(func() string { return "must match " + quote(n.pattern.source) })
	case n.isFormat != nil && (!r.spend(len(s)) || !n.isFormat(string(s))):
		return r.fail(func() string { return "must have the format " + n.format })
	}
	return true
}

func (r *run) number(n *node, v []byte) bool {
	if !r.spend(len(v)/4) || n.bounds == nil && n.multipleOf == nil {
		return true
	}
	x := parseNumber(v)
	for _, b := range n.bounds {
		if side := x.compare(b.limit); side != b.side && (side != 0 || !b.inclusive) {
			return r.fail(func() string { return "must be " + b.words + " " + text.Cut(string(b.limit.text), 100) })
		}
	}
	if m := n.multipleOf; m != nil {
		if len(x.digits) > longestDivided {
			r.steps = -1
		}
		if !r.spend(32+4*(len(x.digits)+len(m.digits))) || !x.multipleOf(*m) {
			return r.fail(func() string { return "must be a multiple of " + text.Cut(string(m.text), 100) })
		}
	}
	return true
}
