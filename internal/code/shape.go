package code

import (
	"fmt"
	"sync"

	"github.com/bulkhead/bulkhead/internal/schema"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// shape is as much of JSON Schema as the tools need.
type shape struct {
	Type        string     `json:"type,omitempty"`
	Properties  properties `json:"properties,omitempty"`
	Items       *shape     `json:"items,omitempty"`
	Description string     `json:"description,omitempty"`
	Enum        []string   `json:"enum,omitempty"`
	Minimum     *int64     `json:"minimum,omitempty"`
	Maximum     *int64     `json:"maximum,omitempty"`
	MaxLength   int        `json:"maxLength,omitempty"`
	Pattern     string     `json:"pattern,omitempty"`
	Required    []string   `json:"required,omitempty"`
	Others      *bool      `json:"additionalProperties,omitempty"`
	AnyOf       []*shape   `json:"anyOf,omitempty"`

	compile  sync.Once
	compiled *schema.Schema
}

func (s *shape) admits(value wire.Value) bool {
	s.compile.Do(func() { s.compiled, _ = schema.Compile(encode(s)) })
	return s.compiled != nil && s.compiled.Check(value) == nil
}

// wanted says in words what an argument must be.
func (s *shape) wanted() string {
	switch {
	case s.Enum != nil:
		return "one of " + string(encode(s.Enum))
	case s.Maximum != nil:
		return fmt.Sprintf("an integer from %d to %d", *s.Minimum, *s.Maximum)
	case s.Type == "integer":
		return "an integer"
	case s.Pattern != "":
		return fmt.Sprintf("a string that matches %s, of at most %d characters", s.Pattern, s.MaxLength)
	case s.MaxLength != 0:
		return fmt.Sprintf("a string of at most %d characters", s.MaxLength)
	}
	return "a " + s.Type
}

type property struct {
	name string
	*shape
}

// properties keep their order, which a model reads them in.
type properties []property

// MarshalJSON implements json.Marshaler.
func (ps properties) MarshalJSON() ([]byte, error) {
	object := wire.Object()
	for _, p := range ps {
		object = object.With(encode(p.shape), p.name)
	}
	return object, nil
}

func (ps properties) names() (names []string) {
	for _, p := range ps {
		names = append(names, p.name)
	}
	return names
}

func (ps properties) find(name string) *shape {
	for _, p := range ps {
		if p.name == name {
			return p.shape
		}
	}
	return nil
}

// object requires its first few properties.
func object(required int, all ...property) *shape {
	return &shape{Type: "object", Properties: all, Required: properties(all[:required]).names()}
}

func input(required int, all ...property) *shape {
	s := object(required, all...)
	s.Others = new(false)
	return s
}

func typed(name, kind string) property { return property{name, &shape{Type: kind}} }

func words(name string, longest int, about string) property {
	return property{name, &shape{Type: "string", MaxLength: longest, Description: about}}
}

func matching(p property, pattern string) property {
	p.Pattern = pattern
	return p
}

func choice(name, about string, values ...string) property {
	return property{name, &shape{Type: "string", Enum: values, Description: about}}
}

func between(name string, least, most int64, about string) property {
	return property{name, &shape{Type: "integer", Minimum: &least, Maximum: &most, Description: about}}
}
