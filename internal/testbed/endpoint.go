package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// Endpoint is a running Bulkhead that serves HTTP.
type Endpoint struct {
	URL string
	Cmd *exec.Cmd
	log string
}

// ServeHTTP starts a command that has --http among its arguments, and waits until it listens.
func (u *User) ServeHTTP(args ...string) *Endpoint {
	u.t.Helper()
	return u.Listening(u.Command(args...))
}

// Listening is ServeHTTP for a command that is already prepared.
func (u *User) Listening(cmd *exec.Cmd) *Endpoint {
	u.t.Helper()
	e := &Endpoint{Cmd: cmd, log: filepath.Join(u.t.TempDir(), "stderr")}
	stderr, err := os.Create(e.log)
	Must(u.t, err)
	defer stderr.Close()
	e.Cmd.Stderr = stderr
	Must(u.t, e.Cmd.Start())
	u.t.Cleanup(func() {
		if e.Cmd.Process.Signal(os.Interrupt) != nil {
			_ = e.Cmd.Process.Kill()
		}
		if _ = e.Cmd.Wait(); u.t.Failed() {
			u.t.Logf("Bulkhead's stderr:\n%s", e.Stderr())
		}
	})
	announcement := regexp.MustCompile(`listening on (\S+)\n`)
	Eventually(u.t, "Bulkhead listens", func() bool { return announcement.MatchString(e.Stderr()) })
	e.URL = announcement.FindStringSubmatch(e.Stderr())[1]
	return e
}

// Stderr is what Bulkhead has said so far.
func (e *Endpoint) Stderr() string {
	data, _ := os.ReadFile(e.log)
	return string(data)
}
