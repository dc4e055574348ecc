package broker

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"

	"github.com/bulkhead/bulkhead/internal/broker/scrub"
)

// Bits of a frame's first two bytes (RFC 6455).
const (
	final     = 0x80
	reserved  = 0x70
	control   = 0x08
	masked    = 0x80
	maxInline = 125
)

// switchProtocols joins the client to an upstream WebSocket until either ends.
func switchProtocols(w http.ResponseWriter, resp *http.Response, set *scrub.Set) error {
	upstream, ok := resp.Body.(io.ReadWriteCloser)
	if !ok || !wantsWebSocket(resp.Request.Header) || !wantsWebSocket(resp.Header) {
		return errors.New("it switched to a protocol that wasn't asked for")
	}
	if extensions := resp.Header.Get("Sec-WebSocket-Extensions"); set != nil && extensions != "" {
		return unreadable("the WebSocket extension %q", extensions)
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	hangUp := func() {
		client.Close()
		upstream.Close()
	}
	defer hangUp()
	defer context.AfterFunc(resp.Request.Context(), hangUp)()

	stripHopByHop(resp.Header)
	resp.Header.Set("Connection", "Upgrade")
	resp.Header.Set("Upgrade", "websocket")
	// The buffer keeps its first error for Flush.
	_, _ = buffered.WriteString("HTTP/1.1 101 Switching Protocols\r\n")
	_ = resp.Header.Write(buffered)
	_, _ = buffered.WriteString("\r\n")
	if err := buffered.Flush(); err != nil {
		return errors.Join(ErrBroken, err)
	}
	go func() {
		_, _ = io.Copy(upstream, buffered)
		upstream.Close()
	}()
	if set == nil {
		_, err = io.Copy(client, upstream)
	} else {
		err = scrubFrames(buffered.Writer, bufio.NewReader(upstream), set)
	}
	if _, refused := errors.AsType[*UnreadableError](err); refused {
		return errors.Join(ErrBroken, err)
	}
	return nil
}

// scrubFrames copies frames from a server. A message in one frame stays in
// one. In a fragmented message, the cuts may move.
func scrubFrames(w *bufio.Writer, r *bufio.Reader, set *scrub.Set) error {
	var piece bytes.Buffer
	data := set.Writer(&piece)
	buf := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buf)
	for {
		first, size, err := readFrameHead(r)
		if err != nil {
			return err
		}
		if first&control != 0 {
			if _, err := io.ReadFull(r, buf[:size]); err != nil {
				return err
			}
			if _, err := w.Write(append(frameHead(first, size), set.String(string(buf[:size]))...)); err != nil {
				return err
			}
		} else if err := scrubData(w, r, first, size, data, &piece, buf[:]); err != nil {
			return err
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
}

// scrubData copies one data frame through data, which writes to piece. Errors of w wait for its Flush.
func scrubData(w *bufio.Writer, r io.Reader, first byte, size uint64, data *scrub.Writer, piece *bytes.Buffer, buf []byte) error {
	last := first&final != 0
	if last {
		_, _ = w.Write(frameHead(first, size+uint64(data.Held())))
	}
	for more := true; more; first = 0 {
		n := min(size, uint64(len(buf)))
		if _, err := io.ReadFull(r, buf[:n]); err != nil {
			return err
		}
		size -= n
		_, _ = data.Write(buf[:n])
		if more = size > 0; last && !more {
			_ = data.Flush()
		}
		if !last {
			_, _ = w.Write(frameHead(first, uint64(piece.Len())))
		}
		if _, err := piece.WriteTo(w); err != nil {
			return err
		}
	}
	return nil
}

func readFrameHead(r io.Reader) (first byte, size uint64, err error) {
	var b [8]byte
	if _, err := io.ReadFull(r, b[:2]); err != nil {
		return 0, 0, err
	}
	first, size = b[0], uint64(b[1])
	if first&reserved != 0 || b[1]&masked != 0 || first&control != 0 && size > maxInline {
		return 0, 0, &UnreadableError{"a WebSocket frame that is compressed, masked or malformed"}
	}
	switch size {
	case maxInline + 1:
		_, err = io.ReadFull(r, b[:2])
		size = uint64(binary.BigEndian.Uint16(b[:]))
	case maxInline + 2:
		_, err = io.ReadFull(r, b[:])
		size = binary.BigEndian.Uint64(b[:]) &^ (1 << 63)
	}
	return first, size, err
}

func frameHead(first byte, size uint64) []byte {
	switch {
	case size <= maxInline:
		return []byte{first, byte(size)}
	case size < 1<<16:
		return binary.BigEndian.AppendUint16([]byte{first, maxInline + 1}, uint16(size))
	}
	return binary.BigEndian.AppendUint64([]byte{first, maxInline + 2}, size)
}
