package engine

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// playPodman puts a client on PATH that runs a script, in a folder that the script finds as $here.
func playPodman(t *testing.T, script string) (here string) {
	here = t.TempDir()
	testbed.Must(t, os.Chmod(testbed.WriteFile(t, here+"/podman", "#!/bin/sh\nhere="+here+"\necho \"$1\" >>$here/calls\n"+script), 0o755))
	for name, value := range map[string]string{"PATH": here + ":/usr/bin:/bin", "BULKHEAD_HOME": t.TempDir(), "CONTAINER_HOST": "", "CONTAINER_CONNECTION": ""} {
		t.Setenv(name, value)
	}
	return here
}

func calls(here, verb string) int {
	log, _ := os.ReadFile(here + "/calls")
	return strings.Count(string(log), verb+"\n")
}

func TestAConnectionOfPodmansToAnotherMachineIsRefused(t *testing.T) {
	for _, c := range []struct {
		variable, usual  string
		service          bool
		refused, reached bool
	}{
		{variable: "far", usual: "near", service: true, refused: true},
		{variable: "near", usual: "far", service: true, reached: true},
		{usual: "far", service: true, refused: true, reached: true},
		{usual: "near", service: true, reached: true},
		{usual: "far", reached: true},
	} {
		here := playPodman(t, fmt.Sprintf(`case $1 in
			info) echo '{"host": {"serviceIsRemote": %t}}' ;;
			system) echo '[{"Name": "far", "URI": "ssh://builder.example.test/run/podman.sock", "Default": %t},
				{"Name": "near", "URI": "ssh://core@127.0.0.1:2222/run/podman.sock", "Default": %t}]' ;;
			esac`, c.service, c.usual == "far", c.usual == "near"))
		t.Setenv("CONTAINER_CONNECTION", c.variable)
		e, err := Ask(t.Context(), "podman")
		if c.refused != strings.Contains(fmt.Sprint(err), "on another machine") || c.reached != (calls(here, "info") > 0) || !c.refused && (err != nil || e.Service != c.service) {
			t.Errorf("%+v: %v, %v", c, e, err)
		}
	}
}

func TestAnEnginesOutputIsBounded(t *testing.T) {
	here := playPodman(t, `head -c $1 /dev/zero; head -c $2 /dev/zero | tr '\0' ' ' >&2; echo last words >&2; exit $3`)
	e := &Engine{Client: "podman", Path: here + "/podman"}
	if out, err := e.Output(t.Context(), fmt.Sprint(maxAnswer), "0", "0"); len(out) != maxAnswer || err != nil {
		t.Errorf("at the limit: %d bytes, %v", len(out), err)
	}
	if _, err := e.Output(t.Context(), fmt.Sprint(maxAnswer+1), "0", "0"); !strings.Contains(fmt.Sprint(err), "larger than 16 MiB") {
		t.Errorf("past it: %v", err)
	}
	if _, err := e.Output(t.Context(), "0", "1000000", "1"); !strings.Contains(fmt.Sprint(err), "last words") {
		t.Errorf("after a flood of errors: %v", err)
	}
}

func TestAnImageIsInspectedAgainOnceAnyImageChanges(t *testing.T) {
	here := playPodman(t, `case $1 in
		info) echo '{"host": {}, "store": {"graphRoot": "'$here'", "graphDriverName": "overlay"}}' ;;
		image) cat $here/$4 ;;
		esac`)
	e, err := Ask(t.Context(), "podman")
	testbed.Must(t, err)
	tag := func(ref, id string) { testbed.WriteFile(t, here+"/"+ref, `[{"Id":"`+id+`"}]`) }
	want := func(ref, id string, asked int) {
		t.Helper()
		if out, err := e.InspectImage(t.Context(), ref); !strings.Contains(string(out), id) || err != nil || calls(here, "image") != asked {
			t.Errorf("%s is %s, %v, after %d calls", ref, out, err, calls(here, "image"))
		}
	}
	tag("own", "one")
	want("own", "one", 1)
	want("own", "one", 2) // there is no index yet

	testbed.WriteFile(t, here+"/overlay-images/images.json", `[{"id":"one","names":["own"]},{"id":"two"}]`)
	want("own", "one", 3)
	want("own", "one", 3)
	tag("own", "two")
	testbed.WriteFile(t, here+"/overlay-images/images.json", `[{"id":"one"},{"id":"two","names":["own"]}]`)
	want("own", "two", 4)
	want("own", "two", 4)

	tag("shared", "three") // it is in a further store
	want("shared", "three", 5)
	want("shared", "three", 6)
}
