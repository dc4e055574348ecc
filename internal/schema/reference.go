package schema

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const longestURI = 2048

// reference is a $ref or $dynamicRef that is yet to be resolved.
type reference struct {
	from    *node
	target  string
	dynamic bool
}

// locate resolves a reference to a resource's URI, which is nil after a failure, and a fragment.
func (c *compiler) locate(base *resource, reference string) (*url.URL, string) {
	uri, err := url.Parse(reference)
	if err == nil {
		uri = base.uri.ResolveReference(uri)
	}
	if err != nil || len(uri.String()) > longestURI {
		c.fail("%s is not a URI", quote(reference))
		return nil, ""
	}
	fragment := uri.Fragment
	uri.Fragment, uri.RawFragment = "", ""
	return uri, fragment
}

func (c *compiler) resolve(ref reference) {
	uri, fragment := c.locate(ref.from.resource, ref.target)
	if uri == nil {
		return
	}
	in := c.resources[uri.String()]
	if strings.HasPrefix(ref.target, "#") {
		in = ref.from.resource
	}
	if in == nil {
		c.fail("the reference %s leads outside the schema, and nothing is fetched", quote(ref.target))
		return
	}
	target := in.anchors[fragment]
	if fragment == "" || fragment[0] == '/' {
		target = c.follow(in, fragment)
	}
	switch {
	case target == nil:
		c.fail("the reference %s leads nowhere", quote(ref.target))
	case !ref.dynamic:
		ref.from.ref = target
	case in.dynamic[fragment] != nil:
		ref.from.dynamicName, c.dynamic = fragment, true
		fallthrough
	default:
		ref.from.dynamicRef = target
	}
}

// follow returns the schema at a JSON pointer, or nil.
func (c *compiler) follow(in *resource, pointer string) *node {
	if n := in.pointers[pointer]; n != nil {
		return n
	}
	v := in.text
	for _, token := range strings.Split(pointer, "/")[1:] {
		if v = c.members(v)[strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")]; v == nil {
			return nil
		}
	}
	in.pointers[pointer] = c.node(v, in)
	return in.pointers[pointer]
}

// members indexes an object or array once, however many pointers pass through it.
func (c *compiler) members(v []byte) map[string][]byte {
	index, known := c.indexes[&v[0]]
	if known || v[0] != '{' && v[0] != '[' || !c.scan(v) {
		return index
	}
	index = map[string][]byte{}
	for m := walk(v); m.next(); {
		key := string(m.key)
		if v[0] == '[' {
			key = strconv.Itoa(m.index)
		}
		if index[key] == nil {
			index[key] = m.value
		}
	}
	c.indexes[&v[0]] = index
	return index
}

// inPlace lists the schemas that apply to the same value as n. Some are nil.
func (n *node) inPlace() []*node {
	all := slices.Concat([]*node{n.ref, n.not, n.when, n.then, n.orElse}, n.allOf, n.anyOf, n.oneOf)
	for _, d := range n.dependencies {
		all = append(all, d.schema)
	}
	if n.dynamicName == "" {
		all = append(all, n.dynamicRef)
	}
	return all
}

// refuseLoops finds references that come round without moving into the value.
func (c *compiler) refuseLoops() {
	open := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if inside, seen := open[n]; inside {
			c.fail("its references lead in a circle")
		} else if n != nil && !seen {
			open[n] = true
			for _, next := range n.inPlace() {
				visit(next)
			}
			open[n] = false
		}
	}
	for _, ref := range c.references {
		visit(ref.from)
	}
}
