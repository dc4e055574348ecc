package sniff

import "encoding/binary"

// Numbers from RFC 8446.
const (
	changeCipherSpec = 20
	alert            = 21
	handshake        = 22
	applicationData  = 23
	clientHello      = 1
	serverName       = 0

	recordHeader    = 5
	handshakeHeader = 4
)

// highestMajor is the highest version byte that the laxest servers, Go's, take in a first record.
const highestMajor = 0x0f

// mayHideHello is given the start of what is no ClientHello. Servers skip some
// records before one, whatever version those claim: a warning, a change of cipher,
// an empty record. The rest may be another protocol that starts with a length, as MongoDB's does.
func mayHideHello(b []byte) bool {
	next := b[recordHeader]
	switch {
	case b[1] > highestMajor:
		return false
	case b[1] == 3 && b[2] >= 1 && b[2] <= 4:
		return true
	case binary.BigEndian.Uint16(b[3:]) == 0:
		return next >= changeCipherSpec && next <= applicationData
	}
	return (b[0] == alert || b[0] == changeCipherSpec) && next == 1
}

// tls checks a stream whose first byte is that of a TLS record.
func (s *stream) tls() error {
	if err := s.need(recordHeader+1, true); err != nil {
		return err
	}
	b := s.buf
	if b[0] != handshake || b[1] > highestMajor || b[recordHeader] != clientHello {
		if mayHideHello(b) {
			return ErrUnreadable
		}
		return s.release(len(s.buf))
	}
	var hello []byte
	for at := 0; len(hello) < handshakeHeader || len(hello) < handshakeHeader+uint24(hello[1:]); {
		if err := s.need(at+recordHeader, false); err != nil {
			return err
		}
		end := at + recordHeader + int(binary.BigEndian.Uint16(s.buf[at+3:]))
		if s.buf[at] != handshake || end == at+recordHeader || end > maxHead {
			return ErrUnreadable
		}
		if err := s.need(end, false); err != nil {
			return err
		}
		hello, at = append(hello, s.buf[at+recordHeader:end]...), end
	}
	names, ok := serverNames(hello[handshakeHeader:][:uint24(hello[1:])])
	if !ok {
		return ErrUnreadable
	}
	for _, name := range names {
		if err := s.check(name); err != nil {
			return err
		}
	}
	return s.release(len(s.buf))
}

// serverNames returns every name, as servers differ on which of several counts.
func serverNames(hello []byte) (names []string, ok bool) {
	ok = true
	// take cuts a field from b: skip fixed bytes, then a length of size bytes, then that much.
	take := func(b *[]byte, skip, size int) []byte {
		n := 0
		if ok = ok && len(*b) >= skip+size; ok {
			for _, digit := range (*b)[skip : skip+size] {
				n = n<<8 | int(digit)
			}
		}
		if ok = ok && len(*b) >= skip+size+n; !ok {
			*b = nil
			return nil
		}
		field := (*b)[skip+size:][:n]
		*b = (*b)[skip+size+n:]
		return field
	}
	take(&hello, 2+32, 1) // version, random and session id
	take(&hello, 0, 2)    // cipher suites
	take(&hello, 0, 1)    // compression methods
	if len(hello) == 0 {
		return nil, ok
	}
	for extensions := take(&hello, 0, 2); len(extensions) > 0; {
		head := extensions
		if data := take(&extensions, 2, 2); ok && binary.BigEndian.Uint16(head) == serverName {
			for list := take(&data, 0, 2); len(list) > 0; {
				names = append(names, string(take(&list, 1, 2)))
			}
			ok = ok && len(data) == 0
		}
	}
	return names, ok && len(hello) == 0
}

func uint24(b []byte) int { return int(b[0])<<16 | int(b[1])<<8 | int(b[2]) }
