package mux

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestStreamsAndTheirWindowsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		defer ours.Close()
		go func() {
			gateway, err := Gateway(ours)
			for err == nil {
				var stream *Stream
				if stream, err = gateway.Accept(); err == nil {
					_, _ = io.WriteString(stream, "x")
				}
			}
		}()
		guest, err := Guest(theirs)
		testbed.Must(t, err)
		open := func(int) error {
			stream, err := guest.Open()
			if err == nil {
				_, err = stream.Read(make([]byte, 1))
			}
			return err
		}
		for n := range 1099 {
			testbed.Must(t, open(n))
		}
		testbed.Limit(t, 1100, "reset", open)

		testbed.Must(t, guest.Stdout.SetWriteDeadline(time.Now().Add(time.Minute)))
		if sent, err := guest.Stdout.Write(make([]byte, 256<<10+1)); sent != 256<<10 {
			t.Errorf("%d bytes were sent unread: %v", sent, err)
		}
	})
}
