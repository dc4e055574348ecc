package install

import (
	"cmp"
	"context"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// maxAnswer bounds what is kept of a step's output. It may come from an image, or from a git server.
const maxAnswer = 8 << 20

// answer collects a step's output, and calls full when there is too much.
type answer struct {
	data []byte
	full func()
}

func (a *answer) Write(p []byte) (int, error) {
	if len(a.data)+len(p) > maxAnswer {
		a.full()
	} else {
		a.data = append(a.data, p...)
	}
	return len(p), nil
}

// output runs a step for what it prints.
func (j *job) output(ctx context.Context, s step) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := &answer{full: func() {
		cancel(fault.New(fault.ExitFailed, "install_failed", "%s printed more than %d MiB", s.name, maxAnswer>>20).Fix("%s", s.remedy))
	}}
	s.stdout = out
	err := j.run(ctx, s)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return "", err
	}
	return string(out.data), nil
}

// ask runs a step for the last word that it prints.
func (j *job) ask(ctx context.Context, s step) (string, error) {
	s.remedy = "check that it works in a terminal"
	out, err := j.output(ctx, s)
	if err != nil {
		return "", err
	}
	words := strings.Fields(out)
	if len(words) == 0 {
		return "", fault.New(fault.ExitFailed, "install_failed", "%s printed nothing", s.name).Fix("%s", s.remedy)
	}
	return words[len(words)-1], nil
}
