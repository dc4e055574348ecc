package sniff

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestWhatIsReadOfATunnelIsBounded(t *testing.T) {
	read := func(sent string) error {
		passed, err := through(strings.NewReader(sent))
		if err == nil && passed != sent {
			t.Errorf("%d of %d bytes passed", len(passed), len(sent))
		}
		return err
	}
	testbed.Limit(t, 256<<10, ErrUnreadable.Error(), func(n int) error {
		const start, end = "GET / HTTP/1.1\r\nHost: good.test\r\nPad: ", "\r\n\r\n"
		return read(start + strings.Repeat("x", n-len(start+end)) + end)
	})
	// A ClientHello that names no host, made long by many records and a padding extension.
	testbed.Limit(t, 256<<10, ErrUnreadable.Error(), func(n int) error {
		const records = 40_000
		size := n - records*recordHeader
		length := func(before int) string { return string(binary.BigEndian.AppendUint16(nil, uint16(size-before))) }
		hello := "\x01\x00" + length(4) + "\x03\x03" + strings.Repeat("r", 32) + "\x00\x00\x02\x13\x01\x01\x00" + length(47) + "\x00\x15" + length(51)
		hello += strings.Repeat("\x00", size-len(hello))
		var sent []byte
		for i := range records {
			part := hello[i*size/records : (i+1)*size/records]
			sent = append(append(sent, handshake, 3, 1, 0, byte(len(part))), part...)
		}
		return read(string(sent))
	})
}
