package hub

import (
	"maps"
	"slices"
	"strings"
)

// fits reports whether uri could be an expansion of a URI template.
func fits(uri, template string) bool {
	literal, rest, expands := strings.Cut(template, "{")
	uri, ok := strings.CutPrefix(uri, literal)
	for ok && expands {
		_, rest, _ = strings.Cut(rest, "}")
		if literal, rest, expands = strings.Cut(rest, "{"); !expands {
			return strings.HasSuffix(uri, literal)
		}
		_, uri, ok = strings.Cut(uri, literal)
	}
	return ok && uri == ""
}

// stem is how every expansion of a template starts. The cut bounds the work of overlapping.
func stem(template string) string {
	const longest = 64
	literal, _, _ := strings.Cut(template, "{")
	return literal[:min(len(literal), longest)]
}

// overlapping finds the stems of the templates whose expansions could also fit
// another server's. Lists holds each server's templates.
func overlapping(lists []list) map[string]bool {
	owners := map[string]int{}
	shared := map[string]bool{}
	for server, l := range lists {
		for _, template := range l.names {
			s := stem(template)
			if owner, taken := owners[s]; taken && owner != server {
				shared[s] = true
			}
			owners[s] = server
		}
	}
	// In this order a stem follows those that start it, which are kept in above.
	var above []string
	mixed := map[string]bool{}
	for _, s := range slices.Sorted(maps.Keys(owners)) {
		for len(above) > 0 && !strings.HasPrefix(s, above[len(above)-1]) {
			above = above[:len(above)-1]
		}
		for _, shorter := range above {
			if shared[shorter] || shared[s] || owners[shorter] != owners[s] {
				mixed[shorter], mixed[s] = true, true
			}
		}
		above = append(above, s)
	}
	maps.Copy(shared, mixed)
	return shared
}
