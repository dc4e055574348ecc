package dockerrun

import (
	"path"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// option is a flag that can be honoured. One without set takes no value, and holds in any case.
type option struct {
	names string
	set   func(l *Line, flag, value string) error
}

func find(name string) (option, bool) {
	for _, o := range []option{
		{names: "-i --interactive --rm --init --read-only -q --quiet --no-healthcheck --sig-proxy"},
		{"--name -l --label -a --attach --cap-drop", func(*Line, string, string) error { return nil }},
		{"-e --env", func(l *Line, _, value string) error { l.Env = append(l.Env, value); return nil }},
		{"-u --user", func(l *Line, _, value string) error { l.User = value; return nil }},
		{"--entrypoint", (*Line).setEntrypoint},
		{"-v --volume", (*Line).addVolume},
		{"--mount", (*Line).addMount},
		{"-w --workdir", (*Line).setDir},
		{"--pull", (*Line).setPull},
		{"--network --net", (*Line).setNetwork},
		{"--runtime", (*Line).setRuntime},
		{"-m --memory", setting("limits.memory")},
		{"--cpus", setting("limits.cpu")},
		{"--pids-limit", setting("limits.pids")},
		{"--security-opt", only("no-new-privileges", "no-new-privileges:true", "no-new-privileges=true")},
		{"--log-driver", only("none")},
		{"--tmpfs", only("/tmp")},
	} {
		if slices.Contains(strings.Fields(o.names), name) {
			return o, true
		}
	}
	return option{}, false
}

func unknown(name string) error {
	for _, r := range []struct{ names, why, remedy string }{
		{"-t --tty", "a terminal would change the server's messages", "leave it out: -i alone is right"},
		{"-d --detach --restart", "a server lives as long as its client", "leave it out"},
		{"-p --publish -P --publish-all --expose", "the engine opens no port for a sandbox", "leave it out, and give Bulkhead --url for a server that speaks HTTP, or --publish for another port"},
		{"--env-file", "whoever can write that file could pass any of your variables", "name each variable with -e, or under secrets"},
		{"--add-host --dns --link", "names are resolved by the gateway", "leave it out, and allow the host; for this machine, use localhost and --allow localhost:PORT"},
		{"--platform", "an image runs on the engine's own architecture", "leave it out"},
		{"--privileged --cap-add --device --gpus --pid --ipc --uts --userns --group-add --volumes-from --use-api-socket --sysctl",
			"it would weaken the sandbox", "leave it out, if the server can do without"},
	} {
		if slices.Contains(strings.Fields(r.names), name) {
			return cannot(name, r.why).Fix("%s", r.remedy)
		}
	}
	// An option and its value in one word is a common slip, and the value may be a token.
	if flag, _, spaced := strings.Cut(name, " "); spaced {
		return refuse("%s and what follows it are one word", shown(flag)).Fix("make each a word of its own")
	}
	return cannot(name, "Bulkhead has no setting like it").Fix("leave it out, if the server can do without")
}

func setting(key string) func(*Line, string, string) error {
	return func(l *Line, flag, value string) error {
		l.Settings = slices.DeleteFunc(l.Settings, func(s Setting) bool { return s.Key == key })
		l.Settings = append(l.Settings, Setting{flag, key, value})
		return nil
	}
}

// only accepts the values that hold in any case.
func only(values ...string) func(*Line, string, string) error {
	return func(_ *Line, flag, value string) error {
		if slices.Contains(values, value) {
			return nil
		}
		return cannot(flag+" "+value, "only "+values[0]+" can").Fix("leave it out, if the server can do without")
	}
}

func (l *Line) setEntrypoint(flag, value string) error {
	if strings.HasPrefix(value, "[") {
		return cannot(flag, "it is a list").Fix("name the program alone, and put its arguments after the image")
	}
	l.Entrypoint = &value
	return nil
}

func (l *Line) setDir(flag, value string) error {
	if l.Dir = path.Clean(value); !path.IsAbs(value) {
		return cannot(flag+" "+value, "it is not an absolute path").Fix("start it with /")
	}
	return nil
}

func (l *Line) setPull(flag, value string) error {
	if l.Pull = manifest.Pull(value); value == "missing" {
		l.Pull = ""
	} else if l.Pull != manifest.PullAlways && l.Pull != manifest.PullNever {
		return cannot(flag+" "+value, "it is not missing, always or never").Fix("choose one of those")
	}
	return nil
}

// setNetwork grants nothing for the engine's default network, which names no host.
func (l *Line) setNetwork(flag, value string) error {
	switch value {
	case "none":
		return setting("network.mode")(l, flag, value)
	case "bridge", "default":
		return nil
	}
	return cannot(flag+" "+value, "a sandbox's one way out is the gateway").
		Fix("leave it out, and allow what the server needs, as in --allow localhost:5432 or --allow api.example.com")
}

func (l *Line) setRuntime(flag, value string) error {
	if value != "runsc" {
		return cannot(flag+" "+value, "only runsc can").Fix("leave it out for the engine's own")
	}
	return setting("isolation")(l, flag, string(manifest.GVisor))
}
