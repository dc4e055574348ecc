package guard

import (
	"errors"
	"fmt"
	"sync"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/schema"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// mostCompiled bounds the bytes of the schemas that are kept for the next list.
const mostCompiled = 4 << 20

// schemas compiles each schema once.
type schemas struct {
	mu         sync.Mutex
	own, rules map[string]compiled
	size       int
}

type compiled struct {
	schema *schema.Schema
	err    error
}

func (s *schemas) compile(source []byte, strict bool) (*schema.Schema, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own == nil || s.size > mostCompiled {
		s.own, s.rules, s.size = map[string]compiled{}, map[string]compiled{}, 0
	}
	cache, compile := s.own, schema.Compile
	if strict {
		cache, compile = s.rules, schema.CompileStrict
	}
	c, ok := cache[string(source)]
	if !ok {
		c.schema, c.err = compile(source)
		cache[string(source)], s.size = c, s.size+len(source)
	}
	return c.schema, c.err
}

// checkArguments holds a call to its tool's schema, if it is listed, and to those of the manifest.
func (g *Guard) checkArguments(c *Call, listed *entry) *fault.Error {
	arguments := c.Request.Get("params", "arguments").Or(wire.Value("{}"))
	if !arguments.IsObject() {
		return fault.New(fault.ExitFailed, "invalid_arguments", "the arguments of %s must be an object", quote(c.Tool))
	}
	// A built-in tool words its own refusals.
	if listed != nil && c.Manifest.Builtin == "" {
		if err := g.checkOwn(c.Tool, listed, arguments); err != nil {
			return misfit("invalid_arguments", "invalid arguments for "+quote(c.Tool), err)
		}
	}
	for _, rule := range c.Manifest.Tools.RulesFor(c.Tool) {
		if rule.Arguments == nil {
			continue
		}
		s, err := g.schemas.compile(rule.Arguments, true)
		if err == nil {
			err = s.Check(arguments)
		}
		if err != nil {
			return misfit("arguments_denied", "this server's policy does not allow these arguments for "+quote(c.Tool), err).
				Fix("to allow them, edit tools.rules.%s.arguments in the server's entry", rule.Match)
		}
	}
	return nil
}

// misfit keeps from the log the keys that no schema names, since they may be data.
func misfit(code, reason string, err error) *fault.Error {
	f := fault.New(fault.ExitFailed, code, "%s: %w", reason, err)
	if faults, ok := errors.AsType[*schema.Error](err); ok {
		f.Reason, f.Cause = reason+": "+faults.Redacted(), detail(f.Reason)
	}
	return f
}

// detail is a refusal's reason with parts of the arguments in it. It is for the caller alone.
type detail string

func (d detail) Error() string { return string(d) }

// checkOwn passes arguments that fit any tool of this name.
func (g *Guard) checkOwn(tool string, e *entry, arguments wire.Value) (err error) {
	e.compile.Do(func() {
		for _, definition := range e.definitions {
			s, err := g.schemas.compile(definition.Get("inputSchema").Or(wire.Value("true")), false)
			if err != nil {
				g.sayOnce(fmt.Sprintf("the schema of %s can't be compiled, so its arguments are not checked against it: %v", quote(tool), err))
			} else if skipped := s.Skipped(); skipped != nil {
				g.sayOnce(fmt.Sprintf("a part of the schema of %s is not checked: %v", quote(tool), skipped))
			}
			e.schemas = append(e.schemas, s)
		}
	})
	for _, s := range e.schemas {
		if s == nil {
			return nil
		}
		if err = s.Check(arguments); errors.Is(err, schema.ErrTooCostly) {
			g.sayOnce(fmt.Sprintf("the schema of %s is too costly for some arguments, which are not checked against it", quote(tool)))
			return nil
		}
		if err == nil {
			break
		}
	}
	return err
}
