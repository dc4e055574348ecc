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

// finishPolicy refuses keywords that lack the one they depend on.
func (k *keywords) finishPolicy() {
	for _, pair := range [][2]string{{"then", "if"}, {"else", "if"}, {"minContains", "contains"}, {"maxContains", "contains"}} {
		if k.all[pair[0]] != nil && k.all[pair[1]] == nil {
			k.fail("%s has no effect without %s", pair[0], pair[1])
		}
	}
}

// noteKeys gathers the keys that a policy speaks of, once its references are resolved.
func (n *node) noteKeys() {
	keys := slices.Concat(n.order, n.required)
	for _, d := range n.dependencies {
		keys = append(append(keys, d.key), d.required...)
	}
	for _, p := range n.patterns {
		n.keyPatterns = append(n.keyPatterns, p.pattern)
	}
	n.keys.visit(map[*node]bool{}, func(sub *node) {
		for _, set := range sub.values {
			keys = append(keys, set.strings...)
		}
		if sub.pattern != nil {
			n.keyPatterns = append(n.keyPatterns, sub.pattern)
		}
	})
	for _, key := range keys {
		if n.named == nil {
			n.named = map[string][]string{}
		}
		n.named[lax(key)] = append(n.named[lax(key)], key)
	}
}

// visit takes a schema, and those that apply to the same value.
func (n *node) visit(seen map[*node]bool, each func(*node)) {
	if n != nil && !seen[n] {
		seen[n] = true
		each(n)
		for _, sub := range n.inPlace() {
			sub.visit(seen, each)
		}
	}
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
	for _, p := range n.keyPatterns {
		if r.match(p, p.lax, []byte(text.Fold(string(key)))) && !r.match(p, p.exact, key) {
			problem = "matches " + quote(p.source) + " only if case is ignored; spell it so that it matches"
		}
	}
	if problem != "" && r.veto == nil {
		r.veto = &fault{path: append(slices.Clone(r.path), keyStep(key, false)), problem: problem}
	}
}
