package channel

import (
	"io"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
)

func TestARefusalWaitsForItsOwnNoteAndNoLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Refusals
		noteAfterASecond := func(id string) {
			time.AfterFunc(time.Second, func() { r.Deliver(New(Noted, id)) })
		}
		for want, send := range map[time.Duration]func(Frame) error{
			0:           func(Frame) error { return io.EOF },
			time.Second: func(f Frame) error { noteAfterASecond(f.Field(1)); return nil },
			notingTime:  func(Frame) error { noteAfterASecond("another"); return nil },
		} {
			start := time.Now()
			if r.Report(netip.MustParseAddrPort("127.0.0.1:1"), send); time.Since(start) != want {
				t.Errorf("it waited %v, want %v", time.Since(start), want)
			}
		}
	})
}
