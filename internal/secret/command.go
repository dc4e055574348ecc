package secret

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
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
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	// The caller's folder may be a cloned repository, with settings that steer the command.
	cmd.Dir = d.UserHome
	// Not a pipe, which an agent that the command starts would keep open.
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return "", err
	}
	defer nowhere.Close()
	cmd.Stderr, cmd.WaitDelay = nowhere, time.Second
	killAsGroup(cmd)

	const remedy = "run the command in a terminal to see why"
	switch out, err := bounded.Output(cmd, mostSaved); {
	case errors.Is(err, bounded.ErrTooLarge):
		return "", errTooLarge
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // an agent that it started may hold the pipe
		return decode(out)
	case ctx.Err() != nil:
		return "", unreadable("%s gave no answer within %v", argv[0], commandTimeout).Fix(remedy)
	case cmd.Process == nil:
		return "", unreadable("%w", err).Fix("install it, or name it by its full path")
	default:
		return "", unreadable("%s failed: %w", argv[0], err).Fix(remedy)
	}
}
