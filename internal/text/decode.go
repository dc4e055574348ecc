package text

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf16"
)

// Encoding is how a text file was saved.
type Encoding struct {
	bom   bool
	utf16 interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}
}

// Decode reads UTF-8 or UTF-16, with or without a byte order mark. It does not
// check that UTF-8 is valid.
func Decode(data []byte) (string, Encoding, error) {
	var e Encoding
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return "", e, errors.New("it is saved as UTF-32; save it as UTF-8")
	case starts("\xef\xbb\xbf"):
		return string(data[3:]), Encoding{bom: true}, nil
	case starts("\xff\xfe"):
		e, data = Encoding{true, binary.LittleEndian}, data[2:]
	case starts("\xfe\xff"):
		e, data = Encoding{true, binary.BigEndian}, data[2:]
	case len(data) >= 4 && data[0] != 0 && data[1] == 0 && data[3] == 0:
		e.utf16 = binary.LittleEndian
	case len(data) >= 4 && data[0] == 0 && data[1] != 0 && data[2] == 0:
		e.utf16 = binary.BigEndian
	default:
		return string(data), e, nil
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = e.utf16.Uint16(data[2*i:])
	}
	s := string(utf16.Decode(units))
	if !bytes.Equal(Encoding{utf16: e.utf16}.Encode(s), data) {
		return "", e, errors.New("it is damaged UTF-16; save it as UTF-8")
	}
	return s, e, nil
}

// Encode is the inverse of Decode.
func (e Encoding) Encode(s string) []byte {
	if e.bom {
		s = "\ufeff" + s
	}
	if e.utf16 == nil {
		return []byte(s)
	}
	var data []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		data = e.utf16.AppendUint16(data, unit)
	}
	return data
}
