// Package engine finds a container engine that works, and calls its client.
package engine

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Kind is the engine behind a client, whatever the client's name.
type Kind string

// The engines, in the order in which they are tried.
const (
	Docker Kind = "docker"
	Podman Kind = "podman"
)

const (
	// Timeout is the deadline of a call that moves no image.
	Timeout = 20 * time.Second
	// CodeFailed is the code of a call that the engine refused or didn't answer.
	CodeFailed = "engine_failed"

	maxAnswer = 16 << 20
)

// Engine is what an engine said of itself.
type Engine struct {
	Kind Kind `json:"kind"`
	// Client is the program's name, and Path is where it was found.
	Client   string `json:"client"`
	Path     string `json:"-"`
	Version  string `json:"version"`
	Arch     string `json:"arch"` // as in GOARCH
	Rootless bool   `json:"rootless"`
	// Service is set if Podman's client talks to a service, as it does to a desktop's virtual machine.
	Service bool `json:"service,omitempty"`
	// ImageIndex is the file in which a Podman that is no service keeps its images' names.
	ImageIndex string `json:"image_index,omitempty"`
	// Runtimes lists Docker's. Podman doesn't list its own.
	Runtimes []string `json:"runtimes,omitempty"`
	// Cgroup is "v1" or "v2", and the rest are the limits that it claims to hold.
	Cgroup string `json:"cgroup"`
	Memory bool   `json:"memory"`
	CPU    bool   `json:"cpu"`
	Pids   bool   `json:"pids"`
}

func (e *Engine) String() string {
	s := string(e.Kind) + " " + e.Version
	if e.Rootless {
		s += ", rootless"
	}
	return s
}

// Command prepares a call that ends with ctx. It runs in the root folder, where nobody can have planted a file.
func (e *Engine) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, e.Path, args...)
	cmd.Dir, cmd.WaitDelay = filepath.VolumeName(e.Path)+string(filepath.Separator), time.Second
	// Podman would hand the container the sockets that systemd meant for Bulkhead.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"LISTEN_FDS", "LISTEN_FDNAMES", "LISTEN_PID", "NOTIFY_SOCKET"}, name)
	})
	return cmd
}

// Output makes a call that may take Timeout. An error holds the engine's own words.
func (e *Engine) Output(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var stderr bounded.Tail
	cmd := e.Command(ctx, args...)
	cmd.Stderr = &stderr
	out, err := bounded.Output(cmd, maxAnswer)
	if err == nil {
		return out, nil
	}
	words := text.Cut(strings.Join(strings.Fields(stderr.String()), " "), 500)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		words = "it gave no answer in time"
	case errors.Is(err, bounded.ErrTooLarge):
		words = "its answer can't be read: " + err.Error()
	case words == "":
		words = err.Error()
	}
	return out, fault.NoSandbox(CodeFailed, "%s %s: %s", e.Client, args[0], words).Fix("check that the engine runs: %s info", e.Client)
}
