package sniff

import "golang.org/x/net/http2/hpack"

// Numbers from RFC 9113.
const (
	preface     = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	frameHeader = 9

	headersFrame      = 0x1
	continuationFrame = 0x9

	endHeaders  = 0x4
	padded      = 0x8
	hasPriority = 0x20
)

// http2 checks the authority of each request in HTTP/2 without TLS, as local gRPC uses it.
func (s *stream) http2() error {
	if err := s.need(len(preface), false); err != nil {
		return err
	}
	if string(s.buf[:len(preface)]) != preface {
		return ErrUnreadable
	}
	if err := s.release(len(preface)); err != nil {
		return err
	}
	var refusal error
	decoder := hpack.NewDecoder(4096, func(f hpack.HeaderField) {
		if refusal == nil && (f.Name == ":authority" || f.Name == "host") {
			refusal = s.check(f.Value)
		}
	})
	decoder.SetAllowedMaxDynamicTableSize(maxHead)
	decoder.SetMaxStringLength(maxHead)
	for {
		if err := s.need(frameHeader, false); err != nil {
			return err
		}
		end, kind, flags := frameHeader+uint24(s.buf), s.buf[3], s.buf[4]
		if kind == headersFrame || kind == continuationFrame {
			if end > maxHead {
				return ErrUnreadable
			}
			if err := s.need(end, false); err != nil {
				return err
			}
			block, ok := fieldBlock(s.buf[frameHeader:end], kind, flags)
			if _, err := decoder.Write(block); !ok || err != nil || flags&endHeaders != 0 && decoder.Close() != nil {
				return ErrUnreadable
			}
			if refusal != nil {
				return refusal
			}
		}
		if err := s.pass(int64(end)); err != nil {
			return err
		}
	}
}

func fieldBlock(payload []byte, kind, flags byte) ([]byte, bool) {
	start, end := 0, len(payload)
	if kind == headersFrame && flags&padded != 0 {
		if start++; end > 0 {
			end -= int(payload[0])
		}
	}
	if kind == headersFrame && flags&hasPriority != 0 {
		start += 5
	}
	if start > end {
		return nil, false
	}
	return payload[start:end], true
}
