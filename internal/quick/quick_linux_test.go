package quick

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"
	"time"
)

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

func TestAStreamArrivesWholeAndEnds(t *testing.T) {
	r, w := pipe(t)
	want := bytes.Repeat([]byte("0123456789"), 100_000)
	go func() {
		defer w.Close()
		for rest := want; len(rest) > 0; rest = rest[1000:] {
			_, _ = w.Write(rest[TryWrite(w, rest[:1000]):1000])
		}
	}()
	if got, err := io.ReadAll(Reader(r)); err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %d of %d bytes: %v", len(got), len(want), err)
	}
}

func TestADeadlineEndsARead(t *testing.T) {
	r, _ := pipe(t)
	in := Reader(r)
	_ = r.SetReadDeadline(time.Now().Add(time.Millisecond))
	if _, err := in.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error(err)
	}
}

func TestAFullBlockingPipeIsNotWaitedFor(t *testing.T) {
	_, w := pipe(t)
	w.Fd() // makes it blocking
	for range 10_000 {
		if TryWrite(w, make([]byte, small)) == 0 {
			return
		}
	}
	t.Error("the pipe never filled")
}
