package bounded

import (
	"errors"
	"fmt"
	"os/exec"
)

const mostStderr = 64 << 10

// Output is cmd.Output, except that it kills a program that prints more than
// most bytes. A program that was made with a context ends by cmd.Cancel.
func Output(cmd *exec.Cmd, most int64) ([]byte, error) {
	stdout, stderr := &buffer{most: most}, &buffer{most: mostStderr}
	stdout.stop = func() {
		if cmd.Cancel != nil {
			_ = cmd.Cancel()
		} else {
			_ = cmd.Process.Kill()
		}
	}
	if cmd.Stdout = stdout; cmd.Stderr == nil {
		cmd.Stderr = stderr
	}
	err := cmd.Run()
	if stdout.over {
		return nil, fmt.Errorf("the output of %s: %w", cmd.Args[0], tooLarge(most))
	}
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		failed.Stderr = stderr.data
	}
	return stdout.data, err
}

// buffer keeps the first bytes. With a stop, it calls that at the first byte too many, and fails.
type buffer struct {
	data []byte
	most int64
	stop func()
	over bool
}

func (b *buffer) Write(p []byte) (int, error) {
	kept := p[:min(int64(len(p)), b.most-int64(len(b.data)))]
	if b.data = append(b.data, kept...); len(kept) < len(p) && b.stop != nil {
		b.over = true
		b.stop()
		return 0, ErrTooLarge
	}
	return len(p), nil
}
