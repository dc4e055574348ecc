package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Invalid is input that is refused. The connection that carried it is still good.
type Invalid struct {
	Code   int // CodeParse or CodeInvalidRequest
	Reason string
	// Kind, ID and Method are what the input seems to have meant, so that whoever
	// waits on it can be told. Kind is zero if it has no method, result or error.
	Kind   Kind
	ID     ID
	Method string
	// Start holds the first bytes of the input.
	Start string
}

// MaxStart is the length at which Invalid.Start is cut.
const MaxStart = 4096

func (e *Invalid) Error() string { return e.Reason }

// Answer is the error response for the sender.
func (e *Invalid) Answer() *Message {
	id := e.ID
	if e.Kind == Response {
		id = ""
	}
	return NewError(id, e.Code, "bulkhead: refused a message: "+e.Reason, nil)
}

// Parse checks one message, and takes data over. Any error is an *Invalid.
// A batch is refused: see Split.
func Parse(data []byte) (*Message, error) {
	data = trim(data)
	if len(data) > MaxSize {
		return nil, refuse(data, errTooLarge)
	}
	m := &Message{line: append(data, '\n')}
	err := m.indexAbridged()
	if err == nil {
		err = m.check()
	}
	if err != nil {
		return nil, refuse(data, err)
	}
	// In valid JSON these are only white space, but a peer that splits lines at
	// them could find a message inside this one.
	for _, c := range []byte("\r\n") {
		for rest := m.Bytes(); ; {
			i := bytes.IndexByte(rest, c)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i:]
		}
	}
	return m, nil
}

// Split returns the members of a batch, each to be given to Parse, or else
// data alone. Any error is an *Invalid.
func Split(data []byte) (parts [][]byte, batch bool, err error) {
	data = trim(data)
	if len(data) == 0 || data[0] != '[' {
		return [][]byte{data}, false, nil
	}
	if len(data) > MaxSize {
		return nil, true, refuse(data, errTooLarge)
	}
	if !jsontext.Value(data).IsValid(lenient...) {
		return nil, true, refuse(data, errSyntax)
	}
	for item := range Value(data).Items() {
		if len(parts) == MaxBatch {
			return nil, true, refuse(data, fmt.Errorf("the batch has more than %d messages", MaxBatch))
		}
		parts = append(parts, bytes.Clone(item))
	}
	if len(parts) == 0 {
		return nil, true, refuse(data, errors.New("the batch is empty"))
	}
	return parts, true, nil
}

var (
	errSyntax   = errors.New("it is not valid JSON")
	errTooLarge = errors.New("it is larger than 64 MiB")
)

func trim(data []byte) []byte {
	return bytes.Trim(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")), " \t\r\n")
}

func refuse(data []byte, cause error) *Invalid {
	var s skimmer
	s.feed(data)
	return s.invalid(cause)
}

// scanner is a decoder that reads a byte slice in place.
type scanner struct {
	jsontext.Decoder
	input bytes.Buffer
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// JavaScript servers that cut a string emit half a surrogate pair, and clients accept it.
var (
	strict  = []jsontext.Options{jsontext.AllowInvalidUTF8(true)}
	lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
)

func scan(data []byte, options []jsontext.Options) *scanner {
	s := scanners.Get().(*scanner)
	s.input = *bytes.NewBuffer(data)
	s.Reset(&s.input, options...)
	return s
}

func (s *scanner) release() {
	s.input = bytes.Buffer{}
	s.Reset(&s.input)
	scanners.Put(s)
}

// next is the offset of the coming key or value in data, which s is reading.
func (s *scanner) next(data []byte) int {
	i := int(s.InputOffset())
	for i < len(data) && strings.IndexByte(" \t\r\n:,", data[i]) >= 0 {
		i++
	}
	return i
}

// skip reads one value, minding the depth.
func (s *scanner) skip() error {
	for depth := s.StackDepth(); ; {
		if _, err := s.ReadToken(); err != nil {
			return syntax(err)
		}
		switch now := s.StackDepth(); {
		case now > MaxDepth:
			return fmt.Errorf("it is nested more than %d deep", MaxDepth)
		case now <= depth:
			return nil
		}
	}
}

func syntax(err error) error {
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return errors.New("it has a duplicate key")
	}
	return errSyntax
}

// index validates the line and fills in the fields.
func (m *Message) index() error {
	s := scan(m.line, strict)
	defer s.release()
	m.fields = make([]field, 0, 8)
	var err error
	if s.PeekKind() == '{' {
		err = m.indexObject(s, -1)
	} else if err = s.skip(); err == nil {
		err = errors.New("it is not a JSON object")
	} else {
		return err
	}
	if s.StackDepth() == 0 {
		if _, more := s.ReadToken(); !errors.Is(more, io.EOF) {
			return errSyntax
		}
	}
	return err
}

func (m *Message) indexObject(s *scanner, parent int) error {
	if _, err := s.ReadToken(); err != nil {
		return syntax(err)
	}
	for {
		key, err := s.ReadToken()
		if err != nil {
			return syntax(err)
		}
		if key.Kind() == '}' {
			return nil
		}
		at := len(m.fields)
		if at == MaxFields {
			return fmt.Errorf("its envelope has more than %d members", MaxFields)
		}
		m.fields = append(m.fields, field{parent: parent, name: key.String(), start: s.next(m.line)})
		if m.indexed(at) && s.PeekKind() == '{' {
			err = m.indexObject(s, at)
		} else {
			err = s.skip()
		}
		if err != nil {
			return err
		}
		m.fields[at].end = int(s.InputOffset())
	}
}
