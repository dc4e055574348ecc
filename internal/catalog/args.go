package catalog

import (
	"slices"
	"strings"
)

// arguments are a server's own.
type arguments []string

// option spells an option's name as parsers compare it, to which --fooBar, --foo-bar and --no-foo-bar are one.
func option(word string) string {
	name, _, _ := strings.Cut(word, "=")
	long, ok := strings.CutPrefix(name, "--")
	if !ok {
		return name
	}
	return "--" + strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(long, "no-"), "-", ""))
}

// use is one occurrence of an option: the words from at to end, and its value.
type use struct {
	at, end int
	value   string
}

func (a arguments) uses(flag string) (all []use) {
	for i := 0; flag != "" && i < len(a) && a[i] != "--"; i++ {
		if option(a[i]) != option(flag) {
			continue
		}
		u := use{at: i, end: i + 1}
		if _, value, joined := strings.Cut(a[i], "="); joined {
			u.value = value
		} else if u.end < len(a) && !strings.HasPrefix(a[u.end], "--") {
			u.value, u.end = a[u.end], u.end+1
		}
		all = append(all, u)
	}
	return all
}

// value is the last that an option is given.
func (a arguments) value(flag string) string {
	if all := a.uses(flag); all != nil {
		return all[len(all)-1].value
	}
	return ""
}

// has reports whether an option is there, with the value if one is given as in --name=value.
func (a arguments) has(flag string) bool {
	_, want, valued := strings.Cut(flag, "=")
	return slices.ContainsFunc(a.uses(flag), func(u use) bool { return !valued || u.value == want })
}

// set changes the value of one use.
func (a arguments) set(u use, value string) {
	if u.end == u.at+1 {
		name, _, _ := strings.Cut(a[u.at], "=")
		value = name + "=" + value
	}
	a[u.end-1] = value
}

func (a arguments) without(flag string) arguments {
	for _, u := range slices.Backward(a.uses(flag)) {
		a = slices.Delete(a, u.at, u.end)
	}
	return a
}
