package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bulkhead/bulkhead/internal/text"
)

// node is one schema. A limit that is not set has the value that allows all.
type node struct {
	never    bool // the schema false
	resource *resource

	types  kinds
	values []valueSet // of const and enum

	ref, dynamicRef     *node
	dynamicName         string
	allOf, anyOf, oneOf []*node
	not                 *node
	when, then, orElse  *node

	bounds     []bound
	multipleOf *number

	length   span
	pattern  *pattern
	format   string
	isFormat func(string) bool

	itemCount, containsCount span
	prefix                   []*node
	items, contains          *node
	unique                   bool
	unevaluatedItems         *node

	keyCount              span
	properties            map[string]*node
	order                 []string // of properties
	patterns              []patternProperty
	additional, keys      *node
	required              []string
	dependencies          []dependency
	unevaluatedProperties *node
	// named holds the keys that a policy speaks of, by their lax form.
	named       map[string][]string
	keyPatterns []*pattern
}

type span struct{ least, most int }

type valueSet struct {
	identities map[string]bool
	strings    []string
	words      string
}

// bound holds if comparing a number with limit gives side, or 0 if it is inclusive.
type bound struct {
	limit     number
	side      int
	inclusive bool
	words     string
}

type patternProperty struct {
	pattern *pattern
	schema  *node
}

type dependency struct {
	key      string
	required []string
	schema   *node
}

// resource is a schema with a URI of its own.
type resource struct {
	uri                        *url.URL
	text                       []byte
	draft7                     bool
	anchors, dynamic, pointers map[string]*node
}

type compiler struct {
	*Schema
	indexes      map[*byte]map[string][]byte
	nodes        map[*byte]*node // by where their text starts
	resources    map[string]*resource
	references   []reference
	instructions int
	scanned      int // bytes
	err          error
}

// mostScanned bounds the passes that nesting and references make over a schema's text.
const mostScanned = 64 * MaxSize

func compile(source []byte, strict bool) (*Schema, error) {
	if source = bytes.TrimSpace(source); len(source) > MaxSize || len(source) == 0 {
		return nil, errors.New("it is empty, or larger than 1 MiB")
	}
	if !jsontext.Value(source).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
		return nil, errors.New("it is not valid JSON, or nested too deep")
	}
	c := &compiler{Schema: &Schema{strict: strict}, nodes: map[*byte]*node{}, indexes: map[*byte]map[string][]byte{}, resources: map[string]*resource{}}
	c.root = c.node(source, c.addResource(&url.URL{Scheme: "schema", Host: "local", Path: "/"}, source, false))
	for i := 0; i < len(c.references) && c.err == nil; i++ {
		c.resolve(c.references[i])
	}
	if c.err == nil && len(c.references) > 0 {
		c.refuseLoops()
	}
	if c.err != nil {
		return nil, c.err
	}
	if strict {
		for _, n := range c.nodes {
			n.noteKeys()
		}
	}
	return c.Schema, nil
}

func (c *compiler) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func quote(s string) string { return `"` + text.Line(text.Cut(s, 100)) + `"` }

// scan accounts for one pass over v, and reports whether compiling goes on.
func (c *compiler) scan(v []byte) bool {
	if c.scanned += len(v); c.scanned > mostScanned || len(c.nodes) > maxNodes {
		c.fail("it is too complex: it has more than %d subschemas, or takes more than %d MiB of reading", maxNodes, mostScanned>>20)
	}
	return c.err == nil
}

func (c *compiler) node(v []byte, in *resource) *node {
	if n := c.nodes[&v[0]]; n != nil {
		return n
	}
	all := span{0, math.MaxInt}
	n := &node{never: v[0] == 'f', resource: in, types: anyKind, length: all, itemCount: all, keyCount: all, containsCount: span{1, math.MaxInt}}
	c.nodes[&v[0]] = n
	if v[0] != '{' && v[0] != 't' && v[0] != 'f' {
		c.fail("a schema must be an object, true or false, and %s is not", quote(string(v)))
	}
	if v[0] != '{' || !c.scan(v) {
		return n
	}
	k := keywords{compiler: c, n: n, all: map[string][]byte{}}
	for m := walk(v); m.next(); {
		k.all[string(m.key)] = m.value
	}
	k.identify(v)
	for m := walk(v); m.next() && c.err == nil; {
		k.name, k.value = string(m.key), m.value
		k.read()
	}
	if c.strict {
		k.finishPolicy()
	} else if string(k.all["nullable"]) == "true" { // as in OpenAPI, from which many tools are made
		n.types |= kindNull
	}
	return n
}

func (c *compiler) addResource(uri *url.URL, v []byte, draft7 bool) *resource {
	r := &resource{uri: uri, text: v, draft7: draft7, anchors: map[string]*node{}, dynamic: map[string]*node{}, pointers: map[string]*node{}}
	c.resources[uri.String()] = r
	return r
}

// identify reads $schema and $id, on which the meaning of the other keywords depends.
func (k *keywords) identify(v []byte) {
	in := k.n.resource
	draft7 := in.draft7
	if k.name, k.value = "$schema", k.all["$schema"]; k.value != nil {
		_, dialect, _ := strings.Cut(strings.TrimSuffix(k.text(), "#"), "://json-schema.org/")
		switch dialect {
		case "draft-07/schema", "draft-06/schema", "draft-04/schema":
			draft7 = true
		case "draft/2020-12/schema", "draft/2019-09/schema", "schema":
			draft7 = false
		default:
			k.fail("$schema is %s, and only draft-07 and 2020-12 are known", quote(k.text()))
		}
		if &in.text[0] == &v[0] {
			in.draft7 = draft7
		}
	}
	if k.name, k.value = "$id", k.all["$id"]; k.value == nil || draft7 && k.all["$ref"] != nil {
		return
	}
	uri, anchor := k.locate(in, k.text())
	if uri != nil && uri.String() != in.uri.String() {
		k.n.resource = k.addResource(uri, v, draft7)
	}
	if anchor != "" {
		k.n.resource.anchors[anchor] = k.n
	}
}
