package schema

import (
	"slices"
	"strings"
)

// kinds is a set of JSON Schema's types.
type kinds uint8

const (
	kindString kinds = 1 << iota
	kindNumber
	kindInteger
	kindBoolean
	kindObject
	kindArray
	kindNull
	anyKind = 1<<iota - 1
)

var kindNames = [...]string{"string", "number", "integer", "boolean", "object", "array", "null"}

func kindNamed(name string) kinds {
	if i := slices.Index(kindNames[:], name); i >= 0 {
		return 1 << i
	}
	return 0
}

func kindOf(v []byte) kinds {
	switch v[0] {
	case '"':
		return kindString
	case '{':
		return kindObject
	case '[':
		return kindArray
	case 't', 'f':
		return kindBoolean
	case 'n':
		return kindNull
	}
	return kindNumber
}

func (k kinds) admits(v []byte) bool {
	kind := kindOf(v)
	return k&kind != 0 || kind == kindNumber && k&kindInteger != 0 && parseNumber(v).isInteger()
}

func (k kinds) String() string {
	var names []string
	for i, article := range [...]string{"a ", "a ", "an ", "a ", "an ", "an ", ""} {
		if k&(1<<i) != 0 {
			names = append(names, article+kindNames[i])
		}
	}
	return strings.Join(names, " or ")
}
