package secret

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// commandTimeout leaves a person time to unlock a password manager.
var commandTimeout = time.Minute

// runCommand runs a secret's command on the host. What it prints on stderr is
// dropped, as it may hold the secret.
func runCommand(ctx context.Context, d dirs.Dirs, argv []string) (string, error) {
	if len(argv) == 0 {
		return "", errors.New("its command is empty")
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	out := &capped{full: cancel}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	// The caller's folder may be a cloned repository, with settings that steer the command.
	cmd.Dir = d.UserHome
	cmd.Stdout, cmd.WaitDelay = out, time.Second
	killAsGroup(cmd)

	const remedy = "run the command in a terminal to see why"
	switch err := cmd.Run(); {
	case out.over:
		return "", errTooLarge
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // an agent that it started may hold the pipe
		return Read(&out.data)
	case ctx.Err() != nil:
		return "", unreadable("%s gave no answer within %v", argv[0], commandTimeout).Fix(remedy)
	case cmd.Process == nil:
		return "", unreadable("%w", err).Fix("install it, or name it by its full path")
	default:
		return "", unreadable("%s failed: %w", argv[0], err).Fix(remedy)
	}
}

// capped collects output, and calls full when there is too much.
type capped struct {
	data bytes.Buffer
	over bool
	full func()
}

func (c *capped) Write(p []byte) (int, error) {
	if c.data.Len()+len(p) > 4*MaxSize {
		c.over = true
		c.full()
		return 0, errTooLarge
	}
	return c.data.Write(p)
}
