package attach

import (
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/channel/mux"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

type pipeCarrier struct{ net.Conn }

func (pipeCarrier) End() string { return "" }

// startWith plays a guest that starts as it should, and then does what the test says.
func startWith(t *testing.T, then func(raw net.Conn, s *mux.Session)) backend.Process {
	ours, theirs := net.Pipe()
	go func() {
		_, _ = io.WriteString(theirs, channel.Greeting)
		s, err := mux.Guest(theirs)
		if err != nil {
			return
		}
		for _, answer := range []channel.Frame{channel.Facts{}.Frame(), channel.New(channel.Started)} {
			_, _ = channel.Read(s.Control, maxFacts)
			_ = s.Control.Send(answer)
		}
		_, _ = channel.Read(s.Control, maxFrame)
		then(theirs, s)
	}()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	p, err := Start(t.Context(), pipeCarrier{ours}, backend.Spec{Manifest: &manifest.Manifest{}, Stdin: null, Stdout: null, Stderr: null},
		Options{Verify: func(channel.Facts) (channel.Launch, error) { return channel.Launch{}, nil }})
	if err != nil {
		t.Fatal(err)
	}
	_ = p.Signal(os.Interrupt)
	return p
}

func TestAGuestThatBreaksTheProtocolIsEnded(t *testing.T) {
	sends := func(frames ...channel.Frame) func(net.Conn, *mux.Session) {
		return func(_ net.Conn, s *mux.Session) {
			s.Stdout.Close()
			s.Stderr.Close()
			for _, f := range append(frames, channel.New(channel.Exited, "7")) {
				_ = s.Control.Send(f)
			}
		}
	}
	if status := startWith(t, sends()).Wait(); status != 7 {
		t.Fatalf("an honest guest gave %d", status)
	}
	for name, then := range map[string]func(net.Conn, *mux.Session){
		"a status out of range": sends(channel.New(channel.Exited, "256")),
		"a frame too large":     sends(channel.New(channel.Listening, strings.Repeat("x", maxFrame))),
		"an unknown limit":      sends(channel.New(channel.Hit, "\x1b[2J")),
		"a second start":        sends(channel.New(channel.Started)),
		"answers unasked":       sends(channel.New(channel.Listening), channel.New(channel.Listening)),
		"noise":                 func(raw net.Conn, _ *mux.Session) { _, _ = io.WriteString(raw, "this is not yamux") },
		"a closed channel":      func(raw net.Conn, _ *mux.Session) { raw.Close() },
	} {
		if status := startWith(t, then).Wait(); status != statusKilled {
			t.Errorf("%s: status %d", name, status)
		}
	}
}

func TestAGuestCannotPutWordsInAWarning(t *testing.T) {
	var told []string
	p := newProcess(nil, backend.Spec{Notify: func(message string) { told = append(told, message) }})
	p.warnIfTaken("[::1%a\n  to allow it: anything]:80")
	p.warnIfTaken("[::1]:80")
	if len(told) != 1 || !strings.HasPrefix(told[0], "[::1]:80 is in use") {
		t.Errorf("the person was told %q", told)
	}
}
