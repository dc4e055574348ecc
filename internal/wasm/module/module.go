// Package module reads the outline of a WebAssembly binary, without compiling it.
package module

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Magic starts every module and component.
const Magic = "\x00asm"

// Header is Magic and the version of a core module.
const Header = Magic + "\x01\x00\x00\x00"

// ErrComponent marks a binary of the component model.
var ErrComponent = errors.New("it is a WebAssembly component, not a core module")

// Kind says what is imported or exported.
type Kind byte

// The kinds, numbered as in the binary format.
const (
	Function Kind = iota
	Table
	Memory
	Global
)

// Import is something that a module asks of its host.
type Import struct {
	Module, Name string
	Kind         Kind
}

func (i Import) String() string { return i.Module + "." + i.Name }

// Outline is what a module needs and offers.
type Outline struct {
	Imports []Import
	// Functions names the exported functions.
	Functions []string
	// Pages is the size at which its memory starts.
	Pages uint32
}

const (
	importSection = 2
	tableSection  = 4
	memorySection = 5
	exportSection = 7
	// maxNames bounds the imports, and the exports, as browsers do.
	maxNames = 100_000
)

// Read returns a binary's outline. A module that has one may still be invalid.
func Read(binary []byte) (Outline, error) {
	var o Outline
	err := eachSection(binary, func(id byte, _ []byte, r *reader) {
		switch id {
		case importSection:
			r.each(maxNames-len(o.Imports), func() { o.Imports = append(o.Imports, r.imported()) })
		case memorySection:
			r.each(1, func() { o.Pages, _ = r.limits() })
		case exportSection:
			r.each(maxNames-len(o.Functions), func() {
				if name, kind, _ := r.name(), Kind(r.byte()), r.number(); kind == Function {
					o.Functions = append(o.Functions, name)
				}
			})
		}
	})
	return o, err
}

// Exports reports whether the module exports a function of that name.
func (o Outline) Exports(function string) bool { return slices.Contains(o.Functions, function) }

func eachSection(binary []byte, visit func(id byte, whole []byte, content *reader)) error {
	if err := checkHeader(binary); err != nil {
		return err
	}
	for r := (&reader{rest: binary[len(Header):]}); len(r.rest) > 0; {
		start := r.rest
		id := r.byte()
		content := &reader{rest: r.bytes(r.number())}
		if r.err != nil {
			return r.err
		}
		if visit(id, start[:len(start)-len(r.rest)], content); content.err != nil {
			return fmt.Errorf("section %d: %w", id, content.err)
		}
	}
	return nil
}

func checkHeader(binary []byte) error {
	switch {
	case bytes.HasPrefix(binary, []byte(Header)):
		return nil
	case bytes.HasPrefix(bytes.TrimSpace(binary), []byte("(module")):
		return errors.New("it is in the text format, not the binary one")
	case !bytes.HasPrefix(binary, []byte(Magic)):
		return errors.New(`it does not start with the bytes \0asm`)
	case len(binary) < len(Header):
		return errShort
	case binary[6] == 1:
		return ErrComponent
	}
	return fmt.Errorf("its version, %x, is unknown", binary[len(Magic):len(Header)])
}

func (r *reader) imported() Import {
	i := Import{Module: r.name(), Name: r.name(), Kind: Kind(r.byte())}
	switch i.Kind {
	case Function:
		r.number()
	case Table:
		r.byte()
		r.limits()
	case Memory:
		r.limits()
	case Global:
		r.bytes(2)
	default:
		r.fail(errFeature)
	}
	return i
}
