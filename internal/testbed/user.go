package testbed

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// User is a person with a fresh home folder who runs the real binary.
type User struct {
	t testing.TB
	// Home is the user's home, Bulkhead is BULKHEAD_HOME, and Dir is the current folder.
	Home, Bulkhead, Dir string
	Env                 []string
	// Flags are added to each exec and run.
	Flags []string
	// Patience is how long a command may last.
	Patience time.Duration
}

// NewUser makes the folders and a small environment.
func NewUser(t testing.TB) *User {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	u := &User{t: t, Home: filepath.Join(root, "home"), Bulkhead: filepath.Join(root, "bulkhead"), Dir: filepath.Join(root, "work"), Patience: 2 * time.Minute}
	for _, dir := range []string{u.Home, u.Bulkhead, u.Dir} {
		Must(t, os.Mkdir(dir, 0o700))
	}
	u.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.Home, "BULKHEAD_HOME=" + u.Bulkhead}
	return u
}

// Config writes the user's bulkhead.yaml and returns its path.
func (u *User) Config(yaml string) string {
	u.t.Helper()
	return WriteFile(u.t, filepath.Join(u.Bulkhead, "bulkhead.yaml"), yaml)
}

// Command prepares a run of Bulkhead that ends with the test, or with the user's patience.
func (u *User) Command(args ...string) *exec.Cmd {
	u.t.Helper()
	binary := Binary(u.t)
	if len(args) > 0 && (args[0] == "exec" || args[0] == "run") {
		args = slices.Concat(args[:1], u.Flags, args[1:])
	}
	ctx, cancel := context.WithTimeout(context.Background(), u.Patience)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.Dir, append([]string(nil), u.Env...), 5*time.Second
	return cmd
}

// Result is how a run ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs Bulkhead to its end.
func (u *User) Run(args ...string) Result {
	u.t.Helper()
	return u.RunWithInput("", args...)
}

// RunWithInput is Run with text on standard input.
func (u *User) RunWithInput(input string, args ...string) Result {
	u.t.Helper()
	cmd := u.Command(args...)
	cmd.Stdin = strings.NewReader(input)
	return Finish(u.t, cmd)
}

// Finish runs cmd and collects its output.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, stderr.String())
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

// Want ends the test unless the run had this status, and printed each text on either stream.
func (r Result) Want(t testing.TB, status int, texts ...string) Result {
	t.Helper()
	if r.Status != status {
		t.Fatalf("status %d, want %d\nstdout: %s\nstderr: %s", r.Status, status, r.Stdout, r.Stderr)
	}
	for _, s := range texts {
		if !strings.Contains(r.Stdout, s) && !strings.Contains(r.Stderr, s) {
			t.Fatalf("output lacks %q\nstdout: %s\nstderr: %s", s, r.Stdout, r.Stderr)
		}
	}
	return r
}

// Eventually polls until ok holds, and ends the test after a minute.
func Eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
