package sniff

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

// replayed is a connection that has sent these bytes.
type replayed struct {
	net.Conn
	sent io.Reader
}

func (c replayed) Read(p []byte) (int, error) { return c.sent.Read(p) }
func (replayed) Write(p []byte) (int, error)  { return len(p), nil }

// FuzzCopy checks that Go's own TLS and HTTP servers find no other name in what is passed.
func FuzzCopy(f *testing.F) {
	for input := range cases() {
		if len(input) < 4096 {
			f.Add(input)
		}
	}
	f.Fuzz(func(t *testing.T, input string) {
		out, _ := through(strings.NewReader(input))
		if !strings.HasPrefix(input, out) {
			t.Fatalf("passed %q", out)
		}
		seen := func(name string) {
			if name != "" && name != "good.test" {
				t.Fatalf("a server finds %q in %q", name, out)
			}
		}
		_ = tls.Server(replayed{sent: strings.NewReader(out)}, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			seen(hello.ServerName)
			return nil, io.EOF
		}}).Handshake()
		for in := bufio.NewReader(strings.NewReader(out)); ; {
			r, err := http.ReadRequest(in)
			if err != nil || r.ProtoMajor != 1 {
				return
			}
			seen(r.Host)
			if _, err := io.Copy(io.Discard, r.Body); err != nil || r.Method == http.MethodConnect || r.Header.Get("Upgrade") != "" {
				return
			}
		}
	})
}
