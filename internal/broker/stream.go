package broker

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/broker/scrub"
)

const (
	// patience is how long the last few bytes of a quiet stream are held back.
	patience = 500 * time.Millisecond
	// maxCompressed bounds a compressed gRPC message, before and after decoding.
	maxCompressed = 16 << 20
	bufferSize    = 32 << 10
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// stream passes each piece of the body on as it comes.
func stream(w http.ResponseWriter, resp *http.Response, body io.Reader, set *scrub.Set) error {
	out := &outlet{w: w, flush: http.NewResponseController(w).Flush}
	defer out.close()
	if set != nil {
		out.scrubber = set.Writer(w)
		out.w = out.scrubber
	}
	// A gRPC error is headers alone, which must go out as the end of their stream.
	if resp.ContentLength < 0 {
		if err := out.flush(); err != nil {
			return err
		}
	}
	if set != nil && framed(resp.Header) {
		return out.copyMessages(body, messageCoding(resp.Header) == "gzip")
	}
	if _, err := out.copy(body); err != nil {
		return err
	}
	return out.release(false)
}

// outlet is the way to the client, shared with the timer that ends a hold.
type outlet struct {
	mu       sync.Mutex
	w        io.Writer
	scrubber *scrub.Writer
	flush    func() error
	timer    *time.Timer
	closed   bool
}

func (o *outlet) copy(r io.Reader) (total int64, err error) {
	buf := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buf)
	for {
		n, err := r.Read(buf[:])
		if total += int64(n); n > 0 {
			if err := o.write(buf[:n], err == nil); err != nil {
				return total, err
			}
		}
		if err == io.EOF {
			return total, nil
		} else if err != nil {
			return total, err
		}
	}
}

func (o *outlet) write(p []byte, flush bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
	if _, err := o.w.Write(p); err != nil {
		return err
	}
	if o.scrubber != nil && o.scrubber.Slight() {
		o.timer = time.AfterFunc(patience, o.giveUp)
	}
	if flush {
		return o.flush()
	}
	return nil
}

// giveUp lets go of what only happens to end as a secret starts. A failed write shows at the next.
func (o *outlet) giveUp() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed && o.scrubber.Slight() && o.scrubber.Flush() == nil {
		_ = o.flush()
	}
}

// release ends a message, or the body.
func (o *outlet) release(flush bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.scrubber != nil {
		if err := o.scrubber.Flush(); err != nil {
			return err
		}
	}
	if flush {
		return o.flush()
	}
	return nil
}

func (o *outlet) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed = true; o.timer != nil {
		o.timer.Stop()
	}
}

// framed reports whether a body is a run of messages, each after a flag byte and a length.
func framed(h http.Header) bool {
	kind, _, _ := strings.Cut(strings.ToLower(h.Get("Content-Type")), ";")
	kind, _, _ = strings.Cut(kind, "+")
	return kind == "application/grpc" || kind == "application/grpc-web" || kind == "application/connect"
}

func messageCoding(h http.Header) string {
	return strings.ToLower(h.Get("Grpc-Encoding") + h.Get("Connect-Content-Encoding"))
}

// copyMessages holds nothing back past the end of a message, and sends compressed ones decoded.
func (o *outlet) copyMessages(body io.Reader, gzipped bool) error {
	const compressed = 1
	for {
		var head [5]byte
		if _, err := io.ReadFull(body, head[:]); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		size := int64(binary.BigEndian.Uint32(head[1:]))
		message := io.LimitReader(body, size)
		if head[0]&compressed != 0 {
			if !gzipped || size > maxCompressed {
				return &UnreadableError{"a message in an unknown encoding, or a compressed one above 16 MiB"}
			}
			plain, err := gunzip(message)
			if err != nil {
				return err
			}
			head[0] &^= compressed
			binary.BigEndian.PutUint32(head[1:], uint32(len(plain)))
			message, size = bytes.NewReader(plain), int64(len(plain))
		}
		if err := o.write(head[:], false); err != nil {
			return err
		}
		if n, err := o.copy(message); err != nil || n < size {
			return errors.Join(err, io.ErrUnexpectedEOF)
		}
		if err := o.release(true); err != nil {
			return err
		}
	}
}

func gunzip(r io.Reader) ([]byte, error) {
	zr, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	plain, err := bounded.Read(zr, maxCompressed)
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, &UnreadableError{"a compressed message above 16 MiB"}
	}
	return plain, err
}
