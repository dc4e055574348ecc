package wasm

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestOnlyGrantedFilesAreRead(t *testing.T) {
	w := newWorld(t)
	file, beside, other := w.file("a b:é/file"), w.file("a b:é/beside"), w.file("other/file")
	folder := flags("--read", w.path("a b:é"))
	w.denies(nil, "read", file)
	w.allows(folder, "read", file, "+", "list", folder[1]).Want(t, 0, canary, "beside file")
	w.denies(folder, "read", other)
	w.denies(folder, "read", folder[1]+"/../other/file")
	w.allows(flags("--read", file), "read", file)
	w.denies(flags("--read", file), "read", beside)
}

func TestOnlyWriteGrantsAreChanged(t *testing.T) {
	w := newWorld(t)
	for _, change := range [][]string{
		{"write", "file"}, {"write", "new"}, {"mkdir", "folder"}, {"touch", "file"}, {"truncate", "file"},
		{"link", "file", "alias"}, {"symlink", "file", "pointer"}, {"rename", "file", "sub/moved"}, {"remove", "sub"},
	} {
		file := w.file("work/file")
		w.file("work/sub/deep/other")
		w.denies(flags("--read", "."), change...)
		w.untouched(file)
		w.allows(flags("--write", "."), change...)
	}
	if data, _ := os.ReadFile(w.path("work/new")); string(data) != "written" {
		t.Errorf("the host sees %q", data)
	}
	w.denies(nil, "write", "/new")
}

func TestSymlinksLeadNowhereNew(t *testing.T) {
	w := newWorld(t)
	secret := w.file("outside/secret")
	w.link(secret, "work/absolute")
	w.link("../outside", "work/relative")
	for _, steps := range [][]string{
		{"read", "absolute"}, {"read", "relative/secret"}, {"list", "relative"},
		{"remove", "own", "+", "symlink", "../outside/secret", "own", "+", "read", "own"},
		{"touch", "absolute"}, {"write", "absolute"},
	} {
		w.file("outside/secret")
		w.denies(flags("--write", "."), steps...)
		w.untouched(secret)
		w.allows(flags("--write", ".", "--write", w.path("outside")), steps...)
	}
	w.link("loop", "work/loop")
	w.User.Run(w.args(flags("--read", "."), "readlink", "absolute", "+", "read", "loop")...).Want(t, statusDenied, secret, "symbolic links")
}

func TestTheWorkersOwnFilesAreOutOfSight(t *testing.T) {
	w := newWorld(t)
	w.link("/", "work/root")
	w.link(strings.Repeat("../", 20), "work/up")
	here := flags("--read", ".")
	top, _, _ := strings.Cut(w.Dir[1:], "/")
	want := strings.Join(slices.Compact(slices.Sorted(slices.Values([]string{"dev", "tmp", top}))), " ") + "\n"
	if got := w.allows(here, "list", "/", "+", "list", "root", "+", "list", "up").Stdout; got != strings.Repeat(want, 3) {
		t.Errorf("the root holds\n%swant %s", got, want)
	}
	for _, path := range []string{"/proc/self/status", "root/proc/self/status", "up/proc/self/status", "up/usr/bin", "up/.bulkhead-wasm", "/etc/hosts", w.probe} {
		w.denies(here, "stat", path)
	}
	w.allows(flags("--read", ".", "--read", "/usr/bin"), "stat", "up/usr/bin")
}

func TestGuardedPathsStayGuarded(t *testing.T) {
	w := newWorld(t)
	hook, key, note := w.file("work/.git/hooks/pre-commit"), w.file("home/.ssh/key"), w.file("home/notes/note")
	config := testbed.WriteFile(t, w.path("work/.mcp.json"), `{"mcpServers":{"x":{"command":"`+canary+`"}}}`)
	project := flags("--write", ".")
	w.allows(project, "read", hook, "+", "write", "new")
	w.denies(project, "write", hook)
	w.denies(project, "rename", ".git", "moved")
	w.denies(project, "read", config)
	w.untouched(hook)
	w.allows(flags("--write", ".", "--write", ".git", "--read", config), "write", hook, "+", "read", config).Want(t, 0, canary)

	w.allows(flags("--read", w.Home), "read", note)
	w.denies(flags("--read", w.Home), "read", key)
	w.allows(flags("--read", w.path("home/.ssh")), "read", key)
}

func TestPrivateFoldersAreTheModulesOwn(t *testing.T) {
	w := newWorld(t)
	for _, path := range []string{"/tmp/" + canary, "$HOME/file"} {
		w.allows(nil, "write", path, "+", "read", path).Want(t, 0, "written")
		w.denies(nil, "read", path)
	}
	if _, err := os.Stat("/tmp/" + canary); err == nil {
		t.Error("the host's /tmp was written")
	}
	w.allows(flags("--read", "."), "pwd").Want(t, 0, w.Dir+"\n")
	w.allows(nil, "pwd").Want(t, 0, "/homes/")
}

func TestEnvironmentIsScoped(t *testing.T) {
	w := newWorld(t)
	w.Env = append(w.Env, "TOKEN="+canary)
	if env := w.allows(nil, "env").Stdout; strings.Contains(env, canary) || strings.Contains(env, "GOMAXPROCS") {
		t.Errorf("the module sees:\n%s", env)
	}
	// Had it reached the worker too, GODEBUG would have that trace its own packages.
	result := w.allows(flags("--env", "TOKEN", "--env", "GODEBUG=inittrace=1"), "env").Want(t, 0, "TOKEN="+canary, "GODEBUG=")
	if strings.Contains(result.Stderr, "wazero") {
		t.Errorf("the module's variables steer the worker:\n%s", result.Stderr)
	}
}

func TestClockRandomnessAndStreamsAreReal(t *testing.T) {
	w := newWorld(t)
	before := time.Now().Unix()
	var now int64
	var random string
	_, err := fmt.Sscan(w.allows(nil, "now", "+", "random").Stdout, &now, &random)
	if err != nil || now < before || now > time.Now().Unix() || strings.Contains(w.allows(nil, "now", "+", "random").Stdout, random) {
		t.Errorf("time %d, random %s, %v", now, random, err)
	}
	input := strings.Repeat("0123456789abcde\n", 1<<18)
	if got := w.RunWithInput(input, w.args(nil, "cat")...).Want(t, 0).Stdout; got != input {
		t.Errorf("%d bytes came back of %d", len(got), len(input))
	}
}
