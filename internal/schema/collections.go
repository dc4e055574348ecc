package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
)

func keyStep(key []byte, named bool) step {
	return step{"." + text.Line(text.Cut(string(key), 64)), named}
}

// at runs a check one step further into the value.
func (r *run) at(s func() step, check func() bool) bool {
	if !r.explain {
		return check()
	}
	r.path = append(r.path, s())
	defer func() { r.path = r.path[:len(r.path)-1] }()
	return r.spend(8) && check()
}

func (c *cursor) step(named bool) step {
	if c.text[0] == '[' {
		return step{"[" + strconv.Itoa(c.index) + "]", true}
	}
	return keyStep(c.key, named)
}

func (r *run) child(n *node, c *cursor, named bool) bool {
	return r.at(func() step { return c.step(named) }, func() bool { return r.check(n, c.value, nil) })
}

func (r *run) array(n *node, v []byte, seen []bool) bool {
	if n.prefix == nil && n.items == nil && n.contains == nil && !n.unique && n.itemCount.least == 0 && n.itemCount.most >= len(v) {
		return true
	}
	var identities map[string]bool
	if n.unique {
		identities = map[string]bool{}
	}
	ok, contained, c := r.spend(len(v)/bytesPerStep), 0, walk(v)
	for !r.done(ok) && r.spend(1) && c.next() {
		item := n.items
		if c.index < len(n.prefix) {
			item = n.prefix[c.index]
		}
		ok = (item == nil || r.child(item, &c, true)) && ok
		contains := n.contains != nil && r.try(n.contains, c.value, nil)
		if contains {
			contained++
		}
		if seen != nil && (item != nil || contains) {
			seen[c.index] = true
		}
		if n.unique && r.spend(4) {
			identity := string(r.identity(nil, c.value))
			if identities[identity] {
				return r.fail(func() string { return "must not hold an item twice" })
			}
			identities[identity] = true
		}
	}
	return !r.done(ok) && r.within(n.itemCount, c.index+1, "items") &&
		(n.contains == nil || r.within(n.containsCount, contained, "items of the form that the schema gives")) && ok
}

// fewKeys is how many of an object's keys are searched one by one.
const fewKeys = 16

// keySet holds an object's keys, without allocating for a small one.
type keySet struct {
	few  [fewKeys][]byte
	n    int
	more map[string]bool
}

func (s *keySet) add(key []byte) {
	switch {
	case s.n < fewKeys:
		s.few[s.n] = key
	case s.more == nil:
		s.more = map[string]bool{string(key): true}
	default:
		s.more[string(key)] = true
	}
	s.n++
}

func (s *keySet) has(key string) bool {
	return slices.ContainsFunc(s.few[:min(s.n, fewKeys)], func(k []byte) bool { return string(k) == key }) || s.more[key]
}

func (r *run) object(n *node, v []byte, seen []bool) bool {
	var keys keySet
	ok, c := r.spend(len(v)/bytesPerStep), walk(v)
	// A policy looks at every key, as a veto must not depend on their order.
	for (!r.done(ok) || r.schema.strict) && r.spend(2) && c.next() {
		if n.required != nil || n.dependencies != nil {
			keys.add(c.key)
		}
		if r.schema.strict {
			r.vetoLookalike(n, c.key)
		}
		fits, evaluated := r.member(n, &c)
		if ok = ok && fits; seen != nil && evaluated {
			seen[c.index] = true
		}
	}
	if r.done(ok) {
		return false
	}
	ok = r.require(n, &keys, n.required, "") && ok
	for _, d := range n.dependencies {
		if r.spend(1+len(d.key)/bytesPerStep) && keys.has(d.key) {
			ok = r.require(n, &keys, d.required, d.key) && (d.schema == nil || r.check(d.schema, v, seen)) && ok
		}
	}
	return r.within(n.keyCount, c.index+1, "keys") && ok
}

func (r *run) member(n *node, c *cursor) (ok, evaluated bool) {
	own := n.properties[string(c.key)]
	ok, evaluated = own == nil || r.child(own, c, true), own != nil
	for _, p := range n.patterns {
		// A key that may match a skipped pattern is taken to fit.
		if r.spend(1) && r.match(p.pattern, p.pattern.exact, c.key) {
			ok, evaluated = (p.pattern.exact == nil || r.child(p.schema, c, own != nil)) && ok, true
		}
	}
	unnamed := func() step { return c.step(false) }
	switch {
	case evaluated || n.additional == nil:
	case n.additional.never && n.order != nil && n.patterns == nil:
		ok = r.at(unnamed, func() bool {
			return r.fail(func() string {
				return "is not known; the keys are " + text.Line(text.Cut(strings.Join(n.order, ", "), longestChoices))
			})
		})
	default:
		ok, evaluated = r.child(n.additional, c, false), true
	}
	if n.keys != nil && !r.try(n.keys, c.rawKey, nil) {
		ok = r.at(unnamed, func() bool { return r.fail(func() string { return "is not a key that is allowed" }) })
	}
	return ok, evaluated
}

func (r *run) require(n *node, keys *keySet, required []string, because string) bool {
	ok := true
	for _, key := range required {
		if r.done(ok) || !r.spend(1+len(key)/bytesPerStep) {
			return false
		}
		if keys.has(key) {
			continue
		}
		ok = r.at(func() step { return keyStep([]byte(key), true) }, func() bool {
			return r.fail(func() string {
				problem := "is required"
				if because != "" {
					problem += " beside " + quote(because)
				}
				if own := n.properties[key]; own != nil && own.types != anyKind {
					problem += ", and must be " + own.types.String()
				}
				return problem
			})
		})
	}
	return ok
}
