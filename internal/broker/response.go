package broker

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/broker/scrub"
	"github.com/bulkhead/bulkhead/internal/text"
)

// UnreadableError says why a response can't be checked for an echo, and so isn't passed on.
type UnreadableError struct{ What string }

func (e *UnreadableError) Error() string {
	return "the response has " + e.What + ", in which an echo of a secret can't be found"
}

func unreadable(format string, value string) error {
	return &UnreadableError{fmt.Sprintf(format, text.Cut(value, 40))}
}

// ErrBroken is in the chain of an error that came after the response had begun.
// The caller must then abort it, so that the client doesn't take it for whole.
var ErrBroken = errors.New("the response broke off")

// Respond streams resp to w and closes its body. With a nil set, which is for
// hosts that get no secret, it changes only hop-by-hop headers.
func Respond(w http.ResponseWriter, resp *http.Response, set *scrub.Set) error {
	defer resp.Body.Close()
	if set != nil {
		resp.Header = scrubbed(resp.Header, set)
	}
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return switchProtocols(w, resp, set)
	}
	body := io.Reader(resp.Body)
	if set != nil {
		var err error
		if body, err = readable(resp); err != nil {
			return err
		}
	}
	stripHopByHop(resp.Header)
	maps.Copy(w.Header(), resp.Header)
	if _, ok := resp.Header["Content-Type"]; !ok {
		w.Header()["Content-Type"] = nil // or Go would guess one
	}
	if len(resp.Trailer) > 0 {
		w.Header().Del("Content-Length")
	}
	w.WriteHeader(resp.StatusCode)
	if err := stream(w, resp, body, set); err != nil {
		return errors.Join(ErrBroken, err)
	}
	if set != nil {
		resp.Trailer = scrubbed(resp.Trailer, set)
	}
	for name, values := range resp.Trailer {
		w.Header()[http.TrailerPrefix+name] = values
	}
	return nil
}

// scrubbed drops a header whose very name is an echo.
func scrubbed(h http.Header, set *scrub.Set) http.Header {
	for name, values := range h {
		if lower := strings.ToLower(name); set.String(lower) != lower {
			delete(h, name)
		}
		for i, v := range values {
			values[i] = set.String(v)
		}
	}
	return h
}

// readable returns the body with its content coding undone. The length goes
// too: that of compressed text would tell how much of a guess matches the secret.
func readable(resp *http.Response) (io.Reader, error) {
	h := resp.Header
	if resp.StatusCode == http.StatusPartialContent {
		if unit := strings.ToLower(h.Get("Content-Range")); unit == "" || strings.Contains(unit, "bytes") {
			return nil, &UnreadableError{"only a range of its bytes"}
		}
	}
	if charset := foreignCharset(h); charset != "" {
		return nil, unreadable("the character set %q", charset)
	}
	if coding := messageCoding(h); coding != "" && coding != "identity" {
		if coding != "gzip" || !framed(h) {
			return nil, unreadable("messages in the encoding %q", coding)
		}
		h.Del("Content-Length")
	}
	var open func(*bufio.Reader) (io.Reader, error)
	switch coding := strings.ToLower(strings.Join(h["Content-Encoding"], ",")); coding {
	case "", "identity":
		return resp.Body, nil
	case "gzip", "x-gzip":
		open = func(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case "deflate":
		open = inflate
	default:
		return nil, unreadable("the encoding %q", coding)
	}
	h.Del("Content-Encoding")
	h.Del("Content-Length")
	return &lazyDecoder{source: bufio.NewReader(resp.Body), open: open}, nil
}

// legibleCharsets start the names of those that write ASCII as ASCII, or as UTF-16 does.
const legibleCharsets = "utf8 utf16 usascii ascii ansi binary iso8859 iso2022 latin windows cp125 cp932 koi8 shiftjis sjis euc gb big5 tis620"

// foreignCharset returns a character set in which a secret has other bytes, such
// as UTF-32 or EBCDIC. Some frameworks answer in whichever the request asks for.
func foreignCharset(h http.Header) string {
	for param := range strings.SplitSeq(strings.ToLower(strings.Join(h["Content-Type"], ";")), ";") {
		name, charset, _ := strings.Cut(param, "=")
		if strings.TrimSpace(name) != "charset" {
			continue
		}
		bare := strings.NewReplacer("-", "", "_", "", `"`, "", "'", "", " ", "").Replace(charset)
		if bare != "" && !slices.ContainsFunc(strings.Fields(legibleCharsets), func(start string) bool { return strings.HasPrefix(bare, start) }) {
			return charset
		}
	}
	return ""
}

// inflate reads deflate with or without the zlib wrapper that it ought to have.
func inflate(r *bufio.Reader) (io.Reader, error) {
	if head, _ := r.Peek(2); len(head) == 2 && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
		return zlib.NewReader(r)
	}
	return flate.NewReader(r), nil
}

// lazyDecoder lets the headers go out before the first byte of the body has come.
type lazyDecoder struct {
	source  *bufio.Reader
	open    func(*bufio.Reader) (io.Reader, error)
	decoded io.Reader
}

func (d *lazyDecoder) Read(p []byte) (int, error) {
	if d.decoded == nil {
		if _, err := d.source.Peek(1); err != nil {
			return 0, err
		}
		decoded, err := d.open(d.source)
		if err != nil {
			return 0, err
		}
		d.decoded = decoded
	}
	return d.decoded.Read(p)
}
