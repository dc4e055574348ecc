package sniff

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// requestLine returns the fields of the next line, or nil if it is not HTTP's.
// It is as lenient as any server, and never sends the line's end.
func (s *stream) requestLine() ([]string, error) {
	for blank := 0; s.buf[0] == '\r' || s.buf[0] == '\n' || s.buf[0] == ' ' || s.buf[0] == '\t'; blank++ {
		if blank == maxHead {
			return nil, ErrUnreadable
		}
		if err := s.release(1); err != nil {
			return nil, err
		}
		if err := s.need(1, true); err != nil {
			return nil, err
		}
	}
	inMethod := true
	for i := 0; i < maxHead; i++ {
		if err := s.need(i+1, true); err != nil {
			return nil, err
		}
		switch c := s.buf[i]; {
		case c == '\n':
			fields := strings.Fields(string(s.buf[:i]))
			if len(fields) < 2 || !strings.HasPrefix(strings.ToUpper(fields[len(fields)-1]), "HTTP/") {
				return nil, nil
			}
			return fields, nil
		case c == ' ' || c == '\t':
			inMethod = false
		case inMethod && !httpguts.IsTokenRune(rune(c)):
			return nil, nil
		}
	}
	if fields := bytes.Fields(s.buf); len(fields) > 1 && (fields[1][0] == '/' || bytes.Contains(fields[1], []byte("://"))) {
		return nil, ErrUnreadable
	}
	return nil, nil
}

// line returns the line that starts at an offset, and where the next one starts.
func (s *stream) line(at int) (line string, next int, err error) {
	for next = at; next < maxHead; next++ {
		if err := s.need(next+1, false); err != nil {
			return "", 0, err
		}
		if s.buf[next] == '\n' {
			line = strings.TrimSuffix(string(s.buf[at:next]), "\r")
			if strings.Contains(line, "\r") {
				break
			}
			return line, next + 1, nil
		}
	}
	return "", 0, ErrUnreadable
}

// fields reads header lines up to the blank one. It refuses those that two
// readers could take differently.
func (s *stream) fields(at int) (header map[string][]string, end int, err error) {
	header = map[string][]string{}
	for {
		var line string
		if line, at, err = s.line(at); err != nil || line == "" {
			return header, at, err
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) {
			return nil, 0, ErrUnreadable
		}
		name = strings.ToLower(name)
		header[name] = append(header[name], strings.Trim(value, " \t"))
	}
}

// request checks and passes on one request, and reports whether another protocol may follow it.
func (s *stream) request(line []string) (upgrades bool, err error) {
	_, at, err := s.line(0)
	if err != nil {
		return false, err
	}
	header, end, err := s.fields(at)
	if err != nil {
		return false, err
	}
	hosts := header["host"]
	if len(line) != 3 {
		return false, ErrUnreadable
	}
	if target := line[1]; strings.EqualFold(line[0], "CONNECT") {
		hosts = append(hosts, target)
	} else if target != "*" && target[0] != '/' {
		u, err := url.Parse(target)
		if err != nil || u.Host == "" {
			return false, ErrUnreadable
		}
		hosts = append(hosts, u.Host)
	}
	for _, host := range hosts {
		if err := s.check(host); err != nil {
			return false, err
		}
	}
	upgrades = header["upgrade"] != nil || line[0] == "CONNECT"
	lengths, codings := header["content-length"], header["transfer-encoding"]
	var length uint64
	switch {
	case len(lengths)+len(codings) > 1:
		return false, ErrUnreadable
	case len(codings) == 1:
		if !strings.EqualFold(codings[0], "chunked") || line[2] != "HTTP/1.1" {
			return false, ErrUnreadable
		}
		return upgrades, s.chunks(end)
	case len(lengths) == 1:
		if length, err = strconv.ParseUint(lengths[0], 10, 62); err != nil {
			return false, ErrUnreadable
		}
	}
	return upgrades, s.pass(int64(end) + int64(length))
}

// chunks passes on a head that ends at an offset, and its chunked body.
func (s *stream) chunks(end int) error {
	for {
		if err := s.release(end); err != nil {
			return err
		}
		line, next, err := s.line(0)
		if err != nil {
			return err
		}
		digits, _, _ := strings.Cut(line, ";")
		size, err := strconv.ParseUint(strings.TrimRight(digits, " \t"), 16, 62)
		if err != nil || s.buf[next-2] != '\r' {
			return ErrUnreadable
		}
		if size == 0 {
			if _, end, err = s.fields(next); err != nil {
				return err
			}
			return s.release(end)
		}
		if err := s.pass(int64(next) + int64(size)); err != nil {
			return err
		}
		if line, end, err = s.line(0); err != nil {
			return err
		} else if line != "" {
			return ErrUnreadable
		}
	}
}
