package launcher

import (
	"slices"
	"strings"
)

// Normalize spells a Python package's name as an index does.
func Normalize(name string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' || r == '.' }), "-"))
}

func parsePython(spec string) (Package, bool) {
	var p Package
	spec = strings.TrimSpace(spec)
	end := strings.IndexAny(spec+" ", "[@<>=!~ ")
	p.Name, spec = spec[:end], strings.ReplaceAll(spec[end:], " ", "")
	if rest, ok := strings.CutPrefix(spec, "["); ok {
		if p.Extras, spec, ok = strings.Cut(rest, "]"); !ok {
			return p, false
		}
	}
	if version, ok := strings.CutPrefix(spec, "@"); version == "latest" && ok {
		spec = ""
	} else if ok && strings.IndexAny(version, "0123456789v") != 0 {
		return p, false
	} else if ok {
		spec = "==" + version
	}
	p.Version = spec
	return p, isName(p.Name, "") && only(p.Extras, "._-,") && only(spec, "._-+<>=!~*,") && (spec == "" || strings.IndexAny(spec, "<>=!~") == 0)
}

// isInterpreter reports whether uv takes a tool's name for a Python, as in uvx python3.12.
func isInterpreter(name string) bool {
	return slices.Contains([]string{"python", "pythonw", "cpython", "pypy", "graalpy", "pyodide"}, strings.TrimRight(strings.ToLower(name), "0123456789."))
}

// splitRequirements splits "a,b>=1,<2" at the commas that precede a name.
func splitRequirements(list string) []string {
	var specs []string
	for part := range strings.SplitSeq(list, ",") {
		last := len(specs) - 1
		if last >= 0 && (strings.IndexAny(strings.TrimSpace(part), "<>=!~") == 0 || strings.Count(specs[last], "[") > strings.Count(specs[last], "]")) {
			specs[last] += "," + part
		} else if strings.TrimSpace(part) != "" {
			specs = append(specs, part)
		}
	}
	return specs
}
