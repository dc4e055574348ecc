package channel

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/bulkhead/bulkhead/internal/view"
)

func TestSpecSurvivesTheChannel(t *testing.T) {
	want := Spec{Path: "/bin/\xff", Dir: "/", Args: []string{"a", "", "\n"}, Env: []string{}, ScratchSize: 1 << 40, Resolver: "192.0.2.1", UnixSockets: true,
		Entries: []view.Entry{{Kind: view.File, Path: "/etc/x", Data: "\x00"}, {Kind: view.Bind, Path: "/p", Dir: true, Writable: true, Private: true}}}
	data := want.Frame().encode()
	frame, err := decode(data[:headerSize], bytes.NewReader(data[headerSize:]), len(data))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ParseSpec(frame); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if _, err := decode(data[:headerSize], bytes.NewReader(data[headerSize:]), len(data)-headerSize-1); err == nil {
		t.Fatal("a frame past the limit was read")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(New(Exited, "0").encode())
	f.Add(Spec{Args: []string{"a"}}.Frame().encode())
	f.Add(Launch{Threads: 1}.Frame().encode())
	f.Add(Facts{Files: make([]FileID, 1)}.Frame().encode())
	f.Add([]byte("\x01\x00\x00\x00\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < headerSize {
			return
		}
		frame, err := decode(data[:headerSize], bytes.NewReader(data[headerSize:]), 1<<10)
		if err != nil {
			return
		}
		_, _ = ParseSpec(frame)
		if launch, err := ParseLaunch(frame); err == nil && min(launch.Threads, launch.WatchMemory, launch.WatchThreads) < 0 {
			t.Fatalf("a negative limit: %+v", launch)
		}
		if facts, err := ParseFacts(frame, 1); err == nil && len(facts.Files) != 1 {
			t.Fatalf("facts about other files: %+v", facts)
		}
		encoded := frame.encode()
		if again, err := decode(encoded[:headerSize], bytes.NewReader(encoded[headerSize:]), 1<<10); err != nil || !reflect.DeepEqual(again, frame) {
			t.Fatalf("%v became %v, %v", frame, again, err)
		}
	})
}
