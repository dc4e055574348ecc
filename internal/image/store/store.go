// Package store finds, fetches and makes the images of a container engine.
package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// The deadline of a call that moves an image's content, and the most that it may print.
const (
	moveLimit = 15 * time.Minute
	maxSaid   = 1 << 20
)

// Image is all that is read of an image. Its user, volumes, ports, health check and stop signal are not.
type Image struct {
	ID           string `json:"Id"`
	Os           string
	Architecture string
	RepoDigests  []string
	Config       struct {
		Entrypoint, Cmd, Env []string
		WorkingDir           string
		Labels               map[string]string
	}
}

// Store is one engine's images.
type Store struct{ *engine.Engine }

// Open finds the engine.
func Open(ctx context.Context) (*Store, error) {
	e, err := engine.Find(ctx)
	return &Store{e}, err
}

// Find returns nil if the engine has no such image.
func (s *Store) Find(ctx context.Context, ref string) (*Image, error) {
	out, err := s.InspectImage(ctx, ref)
	if err != nil && !isMissing(err) {
		// The engine on record may have stopped or changed.
		now, detectErr := engine.Detect(ctx)
		if detectErr != nil {
			return nil, detectErr
		}
		s.Engine = now
		out, err = s.InspectImage(ctx, ref)
	}
	if err != nil {
		if isMissing(err) {
			err = nil
		}
		return nil, err
	}
	var found []Image
	if json.Unmarshal(out, &found) != nil || len(found) != 1 || !isID(found[0].ID) {
		return nil, fault.NoSandbox(engine.CodeFailed, "%s's account of the image %s can't be read", s.Client, ref).Fix("check it with: %s image inspect %s", s.Client, ref)
	}
	return &found[0], nil
}

func isMissing(err error) bool {
	reason := strings.ToLower(fault.From(err).Reason)
	return strings.Contains(reason, "no such image") || strings.Contains(reason, "image not known")
}

func isID(s string) bool {
	s = strings.TrimPrefix(s, "sha256:")
	return len(s) == 64 && strings.Trim(s, "0123456789abcdef") == ""
}

// Check refuses an image that the engine would have to emulate, as the guest can't confine that.
func (s *Store) Check(img *Image, ref string) error {
	if built := cmp.Or(img.Os, "linux") + "/" + cmp.Or(img.Architecture, s.Arch); built != "linux/"+s.Arch {
		return fault.NoSandbox("image_platform", "the image %s is built for %s, and the engine runs linux/%s", ref, text.Line(text.Cut(built, 80)), s.Arch).
			Fix("use an image for linux/%s, or start the server from its package", s.Arch)
	}
	return nil
}

// Pull fetches an image with the engine's own credentials, and writes the engine's progress as it comes.
func (s *Store) Pull(ctx context.Context, ref string, stdout, stderr io.Writer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, moveLimit, fault.New(fault.ExitTimeout, "pull_timeout",
		"the pull of %s did not end within %d minutes", ref, moveLimit/time.Minute).Fix("fetch it yourself: %s pull %s", s.Client, ref))
	defer cancel()
	cmd := s.Command(ctx, "pull", "--", ref)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if err := cmd.Run(); err != nil {
		return cmp.Or[error](context.Cause(ctx), fault.NoSandbox("pull_failed", "can't pull the image %s", ref).
			Fix("check its name and your login, or fetch it yourself: %s pull %s", s.Client, ref))
	}
	return nil
}

// Tag gives an image a name, and takes that name from any other.
func (s *Store) Tag(ctx context.Context, id, name string) error {
	_, err := s.Output(ctx, "tag", id, name)
	return err
}

// move makes a call that may take moveLimit, and returns the last word that it prints.
func (s *Store) move(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, moveLimit)
	defer cancel()
	cmd := s.Command(ctx, args...)
	cmd.Stdin = stdin
	out, err := bounded.Output(cmd, maxSaid)
	if err != nil {
		words := err.Error()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			words = cmp.Or(text.Cut(strings.Join(strings.Fields(string(exit.Stderr)), " "), 500), words)
		}
		return "", fault.NoSandbox(engine.CodeFailed, "%s %s: %s", s.Client, args[0], words).Fix("check that the engine runs and has room: %s info", s.Client)
	}
	last := bytes.TrimSpace(out)
	return string(last[bytes.LastIndexByte(last, '\n')+1:]), nil
}
