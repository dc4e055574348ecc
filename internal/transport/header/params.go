package header

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	annotation = "x-mcp-header"
	maxParams  = 64 // of one tool
	maxDepth   = 32 // of an annotation in its schema
	maxTools   = 10000
)

// Param is a tool's argument that is mirrored in a header.
type Param struct {
	name string
	path []string
}

func (p Param) value(m *wire.Message) wire.Value { return m.Get("params", "arguments").Get(p.path...) }

// Tools remembers which arguments each listed tool mirrors. The zero value is ready.
type Tools struct {
	mu     sync.Mutex
	params map[string][]Param
}

// Params returns those of the tool that m calls, if it is known. Any other
// method has none.
func (t *Tools) Params(m *wire.Message) (params []Param, known bool) {
	if m.Method != "tools/call" {
		return nil, true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	params, known = t.params[m.Get("params", "name").Text()]
	return params, known
}

// Learn reads a response to tools/list. It returns, by name, the tools whose
// annotations break the rules, which mirror nothing.
func (t *Tools) Learn(response *wire.Message) (invalid map[string]error) {
	invalid = map[string]error{}
	for tool := range response.Get("result", "tools").Items() {
		name := tool.Get("name").Text()
		var w walker
		if err := w.schema(tool.Get("inputSchema"), nil, true, 0); err != nil {
			invalid[name], w.params = err, nil
		}
		t.mu.Lock()
		if t.params == nil || len(t.params) >= maxTools {
			t.params = map[string][]Param{}
		}
		t.params[name] = w.params
		t.mu.Unlock()
	}
	return invalid
}

// Refresh learns every page of the list, asking as the client of call would.
// Ask returns nil if there is no response.
func (t *Tools) Refresh(call *wire.Message, ask func(*wire.Message) *wire.Message) {
	meta := wire.Object(
		wire.Field(wire.MetaVersion, call.Meta(wire.MetaVersion)),
		wire.Field(wire.MetaCapabilities, call.Meta(wire.MetaCapabilities)),
		wire.Field(wire.MetaClientInfo, call.Meta(wire.MetaClientInfo)))
	server := exchange.Funcs{OnCall: func(list *exchange.Call) {
		if page := ask(list.Request.WithID(wire.StringID("bulkhead-headers"))); page != nil {
			t.Learn(page)
			list.Reply(page, nil)
		} else {
			list.Unknown()
		}
	}}
	// If this fails, the tools that were not reached stay unknown.
	_, _ = exchange.List(context.Background(), server, "tools/list", "tools", wire.Object(wire.Field("_meta", meta)))
}

type walker struct{ params []Param }

// schema collects annotations. A schema is reachable if only properties lead to it.
func (w *walker) schema(s wire.Value, path []string, reachable bool, depth int) error {
	if !bytes.Contains(s, []byte(annotation)) {
		return nil
	}
	if depth > maxDepth {
		return fmt.Errorf("an %s is nested more than %d deep", annotation, maxDepth)
	}
	var errs []error
	for item := range s.Items() {
		errs = append(errs, w.schema(item, nil, false, depth+1))
	}
	for key, v := range s.Members() {
		switch key {
		case annotation:
			errs = append(errs, w.add(v.Text(), s.Get("type"), path, reachable))
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			for name, sub := range v.Members() {
				errs = append(errs, w.schema(sub, append(slices.Clip(path), name), reachable && key == "properties", depth+1))
			}
		case "const", "default", "enum", "examples": // data, not schemas
		default:
			errs = append(errs, w.schema(v, nil, false, depth+1))
		}
	}
	return errors.Join(errs...)
}

func (w *walker) add(name string, types wire.Value, path []string, reachable bool) error {
	switch {
	case !reachable || len(path) == 0:
		return fmt.Errorf("%s %q is not on a plain property", annotation, name)
	case !httpguts.ValidHeaderFieldName(name):
		return fmt.Errorf("%s %q is not a header's name", annotation, name)
	case !primitive(types):
		return fmt.Errorf("%s %q is not on a string, an integer or a boolean", annotation, name)
	case slices.ContainsFunc(w.params, func(p Param) bool { return strings.EqualFold(p.name, name) }):
		return fmt.Errorf("%s %q is used twice", annotation, name)
	case len(w.params) == maxParams:
		return fmt.Errorf("it has more than %d of %s", maxParams, annotation)
	}
	w.params = append(w.params, Param{name, path})
	return nil
}

func primitive(types wire.Value) bool {
	if !types.IsArray() {
		return slices.Contains([]string{"string", "integer", "boolean"}, types.Text())
	}
	return !slices.ContainsFunc(slices.Collect(types.Items()), func(t wire.Value) bool { return t.Text() != "null" && !primitive(t) })
}
