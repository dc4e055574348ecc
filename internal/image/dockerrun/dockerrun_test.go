package dockerrun

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

type mounts = []manifest.Mount

var understood = map[string]Line{
	"docker run -i --rm mcp/time":                             {Image: "mcp/time"},
	`C:\bin\DOCKER.EXE container run --rm=true -- a -v /x:/y`: {Image: "a", Args: []string{"-v", "/x:/y"}},
	"podman run -ie A -eB=1 -e=C --env D=x=y --env=E a":       {Image: "a", Env: []string{"A", "B=1", "C", "D=x=y", "E"}},
	"docker run -i --rm --init --pull=always --name n a:1":    {Image: "a:1", Pull: manifest.PullAlways},
	"docker run --entrypoint node -w /app/ a x.js":            {Image: "a", Entrypoint: new("node"), Dir: "/app", Args: []string{"x.js"}},
	"docker run -m1g --memory 2g --cpus=.5 --net none a": {Image: "a", Settings: []Setting{
		{"--memory", "limits.memory", "2g"}, {"--cpus", "limits.cpu", ".5"}, {"--net", "network.mode", "none"}}},
	"docker run --network bridge --read-only --cap-drop ALL --security-opt no-new-privileges a": {Image: "a"},
	`docker run -v /a:/b/ -v ./c:/d:ro,cached -v C:\Users\me:/e:rw a`: {Image: "a", Mounts: mounts{
		{Source: "/a", Target: "/b", Writable: true}, {Source: "./c", Target: "/d"}, {Source: `C:\Users\me`, Target: "/e", Writable: true}}},
	`docker run --mount type=bind,src=/a,dst=/p/a,ro --mount type=bind,"source=/b,c:d",target=/p/b,readonly=false a /p`: {Image: "a", Args: []string{"/p"},
		Mounts: mounts{{Source: "/a", Target: "/p/a"}, {Source: "/b,c:d", Target: "/p/b", Writable: true}}},
}

func TestUnderstood(t *testing.T) {
	for words, want := range understood {
		got, err := Parse(strings.Fields(words))
		if err != nil || got == nil {
			t.Errorf("%s: %v", words, err)
			continue
		}
		if len(got.Args) == 0 {
			got.Args = nil
		}
		if !reflect.DeepEqual(*got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", words, *got, want)
		}
	}
}

var refused = map[string]string{
	"docker run -it a":                                "-t can't",
	"docker run -i -p 80:80 a":                        "-p can't",
	"docker run --privileged a":                       "--privileged can't",
	"docker run --env-file=.env a":                    "--env-file can't",
	"docker run --shm-size 1g a":                      "--shm-size can't",
	"docker run --network=host a":                     "--network host can't",
	"docker run --security-opt seccomp=unconfined a":  "--security-opt seccomp=unconfined can't",
	"docker run -v memory:/app/dist a":                "-v memory:/app/dist can't",
	"docker run -v /data a":                           "-v /data can't",
	"docker run -v /a:/b:Z a":                         "option Z",
	"docker run -v /a:b a":                            "its target",
	"docker run -v /a:/b/.. a":                        "its target",
	"docker run -v /var/run/docker.sock:/d.sock a":    "the engine's socket",
	"docker run --mount src=v,dst=/b a":               "volumes",
	"docker run --mount type=bind,src=/a,dst=/b,x a":  "option x",
	"docker run --mount type=bind,src=/a,dst=/b,ro=y": "true or false",
	"docker --context other run a":                    "--context can't",
	"docker -Hunix:///x --debug container run a":      "-H can't",
	"docker run -i --rm":                              "names no image",
	"docker run -e":                                   "-e needs a value",
	"docker run --entrypoint= a":                      "--entrypoint is empty",
	"podman run oci:folder":                           "not an image's name",
}

func TestRefusalNamesTheFlag(t *testing.T) {
	for words, want := range refused {
		_, err := Parse(strings.Fields(words))
		if err == nil || !strings.Contains(err.Error(), want) || fault.From(err).Remedy == "" {
			t.Errorf("%s: got %v, want %q and a remedy", words, err, want)
		}
	}
}

func TestSlipsShowNoToken(t *testing.T) {
	for _, args := range [][]string{{"--env KEY=hunter2", "a"}, {"--token hunter2", "a"}, {"-e", "KEY", "=hunter2", "a"}, {"--secret=hunter2", "a"}} {
		if _, err := Parse(append([]string{"docker", "run"}, args...)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", args, err)
		}
	}
}

func TestOtherLinesAreLeftAlone(t *testing.T) {
	for _, words := range []string{"", "docker", "docker exec -i c run", "docker compose run a", "docker mcp gateway run", "docker --context run ps", "npm run a"} {
		if line, err := Parse(strings.Fields(words)); line != nil || err != nil {
			t.Errorf("%s: %v, %v", words, line, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for words := range understood {
		f.Add(words)
	}
	for words := range refused {
		f.Add(words)
	}
	f.Fuzz(func(t *testing.T, words string) {
		argv := strings.Split(words, " ")
		line, err := Parse(argv)
		if err != nil && (line != nil || fault.From(err).Remedy == "" || strings.ContainsAny(fault.From(err).Reason, "\n\x1b")) {
			t.Fatalf("the refusal is %q", err)
		}
		if line == nil {
			return
		}
		if image.CheckRef(line.Image) != nil || !slices.Equal(argv[len(argv)-len(line.Args)-1:], append([]string{line.Image}, line.Args...)) {
			t.Fatalf("the image and its arguments are not the line's end: %+v", line)
		}
		for _, m := range line.Mounts {
			if m.Source == "" || !path.IsAbs(m.Target) || m.Target == "/" || m.Target != path.Clean(m.Target) {
				t.Fatalf("bad mount %+v", m)
			}
		}
		// Nothing after the image can grant anything.
		more, err := Parse(append(slices.Clone(argv), "-v", "/:/host", "-e", "TOKEN"))
		if err != nil || !slices.Equal(more.Mounts, line.Mounts) || !slices.Equal(more.Env, line.Env) {
			t.Fatalf("arguments changed the grants: %+v, %v", more, err)
		}
	})
}
