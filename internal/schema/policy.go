package schema

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
)

// lax is the same for keys that some JSON decoder takes for one another.
func lax(key string) string {
	folded := text.Fold(key)
	rest := strings.TrimLeft(folded, "_-")
	return folded[:len(folded)-len(rest)] + strings.ReplaceAll(strings.ReplaceAll(rest, "_", ""), "-", "")
}

// finishPolicy refuses keywords that lack the one they depend on, and notes the keys that are spoken of.
func (k *keywords) finishPolicy() {
	n := k.n
	for _, pair := range [][2]string{{"then", "if"}, {"else", "if"}, {"minContains", "contains"}, {"maxContains", "contains"}} {
		if k.all[pair[0]] != nil && k.all[pair[1]] == nil {
			k.fail("%s has no effect without %s", pair[0], pair[1])
		}
	}
	keys := slices.Concat(n.order, n.required)
	for _, d := range n.dependencies {
		keys = append(append(keys, d.key), d.required...)
	}
	for _, key := range append(keys, n.keys.strings()...) {
		if n.named == nil {
			n.named = map[string][]string{}
		}
		n.named[lax(key)] = append(n.named[lax(key)], key)
	}
}

// strings lists those in a schema's const and enum, and in those of the schemas written in it.
func (n *node) strings() (all []string) {
	if n == nil {
		return nil
	}
	for _, set := range n.values {
		all = append(all, set.strings...)
	}
	for _, sub := range n.inPlace() {
		all = append(all, sub.strings()...)
	}
	return all
}

// vetoLookalike refuses a key that a lax server would read as one that the policy
// speaks of. No not or anyOf around it can turn that into a pass.
func (r *run) vetoLookalike(n *node, key []byte) {
	problem := ""
	if n.named != nil && r.spend(4+len(key)) {
		if like := n.named[lax(string(key))]; like != nil && !slices.Contains(like, string(key)) {
			problem = "could be taken for " + quote(like[0]) + "; spell it so, or leave it out"
		}
	}
	for _, p := range n.patterns {
		if r.match(p.pattern, p.pattern.lax, key) && !r.match(p.pattern, p.pattern.exact, key) {
			problem = "matches " + quote(p.pattern.source) + " only if case is ignored; spell it so that it matches"
		}
	}
	if problem != "" && r.veto == nil {
		r.veto = &fault{path: append(slices.Clone(r.path), keyStep(key, false)), problem: problem}
	}
}
