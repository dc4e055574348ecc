package wire

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// skimmer finds the id and kind of input that can't be parsed or held. It takes
// any bytes, in pieces, in constant space. Nothing is forwarded on its word.
type skimmer struct {
	start           []byte
	depth           int
	quoted, escaped bool
	token           []byte // the outermost object's current key or value
	key, name       string // name is the first method
	id              ID
	method, outcome bool
}

func (s *skimmer) feed(data []byte) {
	s.start = append(s.start, data[:min(len(data), MaxStart-len(s.start))]...)
	if len(s.start) == 0 || s.start[0] != '{' {
		return
	}
	for _, c := range data {
		switch {
		case s.escaped:
			s.escaped = false
		case s.quoted:
			s.escaped, s.quoted = c == '\\', c != '"'
		case c == '"':
			s.quoted = true
		case c == '{', c == '[':
			s.depth++
			continue
		case c == '}', c == ']', c == ',':
			if s.depth == 1 {
				s.endMember()
			}
			if c != ',' {
				s.depth--
			}
			continue
		case c == ':' && s.depth == 1:
			s.key, s.token = Value(s.token).Text(), s.token[:0]
			s.method = s.method || s.key == "method"
			s.outcome = s.outcome || s.key == "result" || s.key == "error"
			continue
		case c <= ' ':
			continue
		}
		if s.depth == 1 && len(s.token) <= MaxID {
			s.token = append(s.token, c)
		}
	}
}

func (s *skimmer) endMember() {
	if s.key == "id" && s.id == "" && jsontext.Value(s.token).IsValid() {
		s.id = Value(s.token).ID()
	}
	if s.key == "method" && s.name == "" {
		s.name = Value(s.token).Text()
	}
	s.key, s.token = "", s.token[:0]
}

func (s *skimmer) invalid(cause error) *Invalid {
	e := &Invalid{Code: CodeInvalidRequest, Reason: cause.Error(), ID: s.id, Method: s.name, Start: string(s.start)}
	if errors.Is(cause, errSyntax) {
		e.Code = CodeParse
		if strings.Contains(e.Start, "{\x00") {
			e.Reason = "it is in UTF-16, and messages must be in UTF-8"
		}
	}
	switch {
	case s.outcome && !s.method:
		e.Kind = Response
	case s.method && s.id != "":
		e.Kind = Request
	case s.method:
		e.Kind = Notification
	}
	return e
}
