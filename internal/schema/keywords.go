package schema

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
)

// longestChoices bounds the text with which an error lists the values that are allowed.
const longestChoices = 400

// keywords reads those of one schema. Name and value are the current one's.
type keywords struct {
	*compiler
	n     *node
	all   map[string][]byte
	name  string
	value []byte
}

func (k *keywords) read() {
	draft7 := k.n.resource.draft7
	switch k.name {
	case "$schema", "$id", "$comment", "title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly":
		return
	case "$defs", "definitions":
		k.eachMember(func(_ string, v []byte) { k.sub(v) })
		return
	case "$ref":
		k.references = append(k.references, reference{k.n, k.text(), false})
		return
	case "$recursiveRef":
		k.fail("$recursiveRef is of neither draft-07 nor 2020-12")
	}
	switch {
	case draft7 && k.all["$ref"] != nil:
		k.unenforced("has no effect beside $ref in draft-07")
	case k.readGeneral() || k.readScalar() || k.readArray() || k.readObject() || !draft7 && k.read2020():
	case draft7:
		k.unenforced("is not a keyword that is checked in draft-07")
	default:
		k.unenforced("is not a keyword that is checked")
	}
}

func (k *keywords) unenforced(why string) {
	if k.strict {
		k.fail("%s %s", quote(k.name), why)
	}
}

func (k *keywords) readGeneral() bool {
	switch n := k.n; k.name {
	case "type":
		names := []string{}
		if k.value[0] == '"' {
			names = append(names, k.text())
		} else {
			names = k.texts(k.value)
		}
		n.types = 0
		for _, name := range names {
			kind := kindNamed(name)
			if n.types |= kind; kind == 0 {
				k.fail("%s is not a type", quote(name))
			}
		}
	case "const":
		k.addValues("must be "+text.Cut(string(k.value), longestChoices), k.value)
	case "enum":
		var values [][]byte
		k.eachItem(k.value, func(v []byte) { values = append(values, v) })
		k.addValues("must be one of "+text.Cut(string(k.value), longestChoices), values...)
	case "allOf":
		n.allOf = k.subs()
	case "anyOf":
		n.anyOf = k.subs()
	case "oneOf":
		n.oneOf = k.subs()
	case "not":
		n.not = k.sub(k.value)
	case "if":
		n.when = k.sub(k.value)
	case "then":
		n.then = k.sub(k.value)
	case "else":
		n.orElse = k.sub(k.value)
	default:
		return false
	}
	return true
}

func (k *keywords) addValues(words string, values ...[]byte) {
	set, r := valueSet{identities: map[string]bool{}, words: text.Line(words)}, run{steps: baseSteps}
	for _, v := range values {
		if set.identities[string(r.identity(nil, v))] = true; v[0] == '"' && k.strict {
			set.strings = append(set.strings, string(unquote(v)))
		}
	}
	if k.scanned += (baseSteps - r.steps) * bytesPerStep; r.steps < 0 {
		k.fail("it is too complex")
	}
	k.n.values = append(k.n.values, set)
}

func (k *keywords) readScalar() bool {
	switch n := k.n; k.name {
	case "minimum":
		n.bounds = append(n.bounds, bound{k.number(), 1, true, "at least"})
	case "exclusiveMinimum":
		n.bounds = append(n.bounds, bound{k.number(), 1, false, "more than"})
	case "maximum":
		n.bounds = append(n.bounds, bound{k.number(), -1, true, "at most"})
	case "exclusiveMaximum":
		n.bounds = append(n.bounds, bound{k.number(), -1, false, "less than"})
	case "multipleOf":
		if n.multipleOf = new(k.number()); n.multipleOf.sign <= 0 || len(n.multipleOf.digits) > longestDivided {
			k.wrong("a number above zero")
		}
	case "minLength":
		n.length.least = k.count()
	case "maxLength":
		n.length.most = k.count()
	case "pattern":
		n.pattern = k.pattern(k.text())
	case "format":
		if !k.strict {
			break
		}
		if n.format, n.isFormat = k.text(), format(k.text()); n.isFormat == nil {
			k.fail("the format %s is not checked; those that are: %s", quote(n.format), formatNames)
		}
	default:
		return false
	}
	return true
}

func (k *keywords) readArray() bool {
	tuple := k.all["items"] != nil && k.all["items"][0] == '['
	switch n := k.n; k.name {
	case "items":
		// Many a schema in draft-07's form does not say so.
		if tuple {
			k.eachItem(k.value, func(v []byte) { n.prefix = append(n.prefix, k.sub(v)) })
		} else {
			n.items = k.sub(k.value)
		}
	case "additionalItems":
		if rest := k.sub(k.value); tuple {
			n.items = rest
		} else {
			k.unenforced("has no effect unless items is a list")
		}
	case "contains":
		n.contains = k.sub(k.value)
	case "minItems":
		n.itemCount.least = k.count()
	case "maxItems":
		n.itemCount.most = k.count()
	case "uniqueItems":
		if n.unique = k.value[0] == 't'; !n.unique && k.value[0] != 'f' {
			k.wrong("true or false")
		}
	default:
		return false
	}
	return true
}

func (k *keywords) readObject() bool {
	switch n := k.n; k.name {
	case "properties":
		n.properties = map[string]*node{}
		k.eachMember(func(key string, v []byte) { n.properties[key], n.order = k.sub(v), append(n.order, key) })
	case "patternProperties":
		k.eachMember(func(key string, v []byte) {
			n.patterns = append(n.patterns, patternProperty{k.pattern(key), k.sub(v)})
		})
	case "additionalProperties":
		n.additional = k.sub(k.value)
	case "propertyNames":
		n.keys = k.sub(k.value)
	case "required":
		n.required = k.withoutDefaults(k.texts(k.value))
	case "minProperties":
		n.keyCount.least = k.count()
	case "maxProperties":
		n.keyCount.most = k.count()
	case "dependencies":
		k.readDependencies()
	default:
		return false
	}
	return true
}

func (k *keywords) readDependencies() {
	k.eachMember(func(key string, v []byte) {
		if v[0] == '[' {
			k.n.dependencies = append(k.n.dependencies, dependency{key: key, required: k.texts(v)})
		} else {
			k.n.dependencies = append(k.n.dependencies, dependency{key: key, schema: k.sub(v)})
		}
	})
}

func (k *keywords) read2020() bool {
	switch n := k.n; k.name {
	case "$anchor":
		n.resource.anchors[k.text()] = n
	case "$dynamicAnchor":
		n.resource.anchors[k.text()], n.resource.dynamic[k.text()] = n, n
	case "$dynamicRef":
		k.references = append(k.references, reference{n, k.text(), true})
	case "prefixItems":
		n.prefix = k.subs()
	case "minContains":
		n.containsCount.least = k.count()
	case "maxContains":
		n.containsCount.most = k.count()
	case "dependentRequired", "dependentSchemas":
		k.readDependencies()
	case "unevaluatedItems":
		n.unevaluatedItems = k.sub(k.value)
	case "unevaluatedProperties":
		n.unevaluatedProperties = k.sub(k.value)
	default:
		return false
	}
	return true
}

func (k *keywords) wrong(want string) { k.fail("%s must be %s", k.name, want) }

func (k *keywords) sub(v []byte) *node { return k.node(v, k.n.resource) }

func (k *keywords) subs() (all []*node) {
	if k.eachItem(k.value, func(v []byte) { all = append(all, k.sub(v)) }); all == nil {
		k.wrong("a list that is not empty")
	}
	return all
}

func (k *keywords) eachItem(list []byte, visit func([]byte)) {
	if list[0] != '[' {
		k.wrong("a list")
		return
	}
	for c := walk(list); k.err == nil && c.next(); {
		visit(c.value)
	}
}

func (k *keywords) eachMember(visit func(string, []byte)) {
	if k.value[0] != '{' {
		k.wrong("an object")
		return
	}
	for c := walk(k.value); k.err == nil && c.next(); {
		visit(string(c.key), c.value)
	}
}

func (k *keywords) text() string {
	if k.value[0] != '"' {
		k.wrong("a string")
		return ""
	}
	return string(unquote(k.value))
}

func (k *keywords) texts(list []byte) (all []string) {
	k.eachItem(list, func(v []byte) {
		if v[0] != '"' {
			k.wrong("a list of strings")
			return
		}
		all = append(all, string(unquote(v)))
	})
	return slices.Clip(all)
}

func (k *keywords) number() number {
	if !isNumber(k.value) {
		k.wrong("a number")
		return number{}
	}
	return parseNumber(k.value)
}

func (k *keywords) count() int {
	switch n := k.number(); {
	case n.sign < 0 || !n.isInteger():
		k.wrong("a whole number")
	case n.point > 9:
		return math.MaxInt
	case n.sign > 0:
		count, _ := strconv.Atoi(string(n.digits) + strings.Repeat("0", int(n.exponent())))
		return count
	}
	return 0
}
