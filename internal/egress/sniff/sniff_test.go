package sniff

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/net/http2/hpack"
)

var errOther = errors.New("another host")

func onlyGood(host string) error {
	if host != "good.test" {
		return errOther
	}
	return nil
}

// through returns what an upstream would get.
func through(src io.Reader) (string, error) {
	var out bytes.Buffer
	err := Copy(&out, src, onlyGood)
	if err == nil {
		_, err = io.Copy(&out, src)
	} else if errors.Is(err, io.EOF) {
		err = nil
	}
	return out.String(), err
}

// hello returns a real ClientHello, in records of at most size bytes.
func hello(name string, size int) string {
	client, server := net.Pipe()
	defer server.Close()
	go func() { _ = tls.Client(client, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake() }()
	buf := make([]byte, 1<<16)
	n, _ := server.Read(buf)
	var out []byte
	for body := buf[recordHeader:n]; len(body) > 0; body = body[min(size, len(body)):] {
		part := body[:min(size, len(body))]
		out = append(append(out, handshake, 3, 1, byte(len(part)>>8), byte(len(part))), part...)
	}
	return string(out)
}

// h2 returns requests whose header blocks are each cut in two frames.
func h2(authorities ...string) string {
	frame := func(kind, flags byte, payload []byte) string {
		return string(append([]byte{0, 0, byte(len(payload)), kind, flags, 0, 0, 0, 1}, payload...))
	}
	var block bytes.Buffer
	encoder, out := hpack.NewEncoder(&block), preface
	for _, authority := range authorities {
		block.Reset()
		_ = encoder.WriteField(hpack.HeaderField{Name: ":authority", Value: authority})
		b := block.Bytes()
		out += frame(headersFrame, 0, b[:len(b)/2]) + frame(continuationFrame, endHeaders, b[len(b)/2:]) + frame(0, 0, []byte("data"))
	}
	return out
}

const (
	good    = "GET / HTTP/1.1\r\nHost: good.test\r\n\r\n"
	evil    = "GET / HTTP/1.1\r\nHost: evil.test\r\n\r\n"
	chunked = "POST / HTTP/1.1\r\nHost: good.test\r\nTransfer-Encoding: chunked\r\n\r\n"
	upgrade = "GET / HTTP/1.1\r\nHost: good.test\r\nUpgrade: websocket\r\n\r\n"
)

func cases() map[string]error {
	return map[string]error{
		hello("good.test", 1<<14) + "\x17rest": nil, hello("good.test", 1): nil, hello("", 100): nil,
		hello("evil.test", 1<<14): errOther, hello("evil.test", 1): errOther,
		"\x15\x03\x01\x00\x02\x01\x5a" + hello("evil.test", 1<<14): ErrUnreadable,
		"\x15\x03\x00\x00\x02\x01\x5a" + hello("evil.test", 1<<14): ErrUnreadable,
		"\x15\x0f\xff\x00\x02\x01\x5a" + hello("evil.test", 1<<14): ErrUnreadable,
		"\x14\x03\x05\x00\x01\x01" + hello("evil.test", 1<<14):     ErrUnreadable,
		"\x16\x03\x00\x00\x00" + hello("evil.test", 1<<14):         ErrUnreadable,
		"\x17\x03\x7f\x00\x00" + hello("evil.test", 1<<14):         ErrUnreadable,
		"\x16\x03\x01\x00\x00" + hello("evil.test", 1<<14):         ErrUnreadable,
		"\x16\x03\x01\x00\x06\x01\x00\x00\x02ab":                   ErrUnreadable,

		good + good: nil, "GET / HTTP/1.0\r\n\r\n": nil, upgrade + "\x81\x80frame": nil,
		"PUT / HTTP/1.1\r\nHost: good.test\r\nContent-Length: 35\r\n\r\n" + evil + good: nil,
		chunked + "23;x=y\r\n" + evil + "\r\n0\r\nTrailer: a\r\n\r\n" + good:            nil,
		evil: errOther, good + evil: errOther, upgrade + evil: errOther, "\r\n" + evil: errOther, chunked + "0\r\n\r\n" + evil: errOther,
		"get\t/  http/1.1\nhOsT:evil.test\n\n":                                 errOther,
		"GET / HTTP/1.1\r\nHost: good.test\r\nHost: evil.test\r\n\r\n":         errOther,
		"GET http://evil.test/ HTTP/1.1\r\nHost: good.test\r\n\r\n":            errOther,
		"CONNECT evil.test HTTP/1.1\r\nHost: good.test\r\n\r\n":                errOther,
		"GET / HTTP/1.1\r\nHost : evil.test\r\n\r\n":                           ErrUnreadable,
		"GET / HTTP/1.1\r\nA: b\rHost: evil.test\r\n\r\n":                      ErrUnreadable,
		"GET / HTTP/1.1\r\nHost: good.test\r\n .evil.test\r\n\r\n":             ErrUnreadable,
		"PUT / HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: 35\r\n\r\n":    ErrUnreadable,
		"GET /" + strings.Repeat("a", maxHead) + " HTTP/1.1\r\nHost: evil\r\n": ErrUnreadable,
		good + "\x00" + evil: ErrUnreadable, chunked + "\n": ErrUnreadable,

		h2("good.test", "good.test"): nil, h2("good.test", "evil.test"): errOther,

		// Other protocols pass, however short, and though they stop in the middle of a line.
		"SSH-2.0-OpenSSH\r\n": nil, "\x00\x00\x00\x08\x04\xd2\x16\x2f": nil, "*1\r\n$4\r\nPING\r\n": nil, "GET key\r\n": nil,
		"hello": nil, "GET ": nil, "\x16": nil, "\n": nil, "\x16\x03\x00\x00\x05\x00\x00\x00": nil,
		"\x15\x01\x00\x00\x02\x00\x00\x00": nil, "\x14\x01\x00\x00\x00\x00\x00\x00": nil,
	}
}

func TestEverySplitGivesTheSameVerdict(t *testing.T) {
	for input, want := range cases() {
		for _, src := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
			out, err := through(src)
			if !errors.Is(err, want) || want == nil && out != input {
				t.Errorf("%.80q: %v, want %v; passed %.80q", input, err, want, out)
			}
			if want != nil && (out == input || strings.HasSuffix(out, "evil.test\r\n\r\n")) {
				t.Errorf("%.80q was refused too late", input)
			}
		}
	}
}
