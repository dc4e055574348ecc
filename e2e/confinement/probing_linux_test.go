package confinement

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func (w *world) execArgs(grants []string, steps ...string) []string {
	probe := w.probe
	if w.subject == inPod {
		probe = filepath.Base(probe)
	}
	return slices.Concat(flags("exec"), w.backend(), grants, []string{"--", probe}, steps)
}

func (w *world) confined(grants []string, steps ...string) *exec.Cmd {
	return w.program(w.bulkhead, w.execArgs(grants, steps...)...)
}

func (w *world) run(grants []string, steps ...string) testbed.Result {
	w.Helper()
	return testbed.Finish(w.T, w.confined(grants, steps...))
}

func (w *world) allows(grants []string, steps ...string) testbed.Result {
	w.Helper()
	return w.run(grants, steps...).Want(w.T, 0)
}

// denies wants the probe's own status, so that a sandbox which didn't start can't pass for a denial.
func (w *world) denies(grants []string, steps ...string) testbed.Result {
	w.Helper()
	result := w.run(grants, steps...).Want(w.T, statusDenied)
	w.lacks(result.Stdout, canary)
	return result
}

// allowsOnly is allows and then denies in one start, which is the dear part of a test.
func (w *world) allowsOnly(grants, allowed []string, denied ...string) testbed.Result {
	w.Helper()
	return w.halfDenied(w.run(grants, both(allowed, denied)...))
}

const halfway = "the-control-passed"

func both(allowed, denied []string) []string {
	return slices.Concat(allowed, []string{"+", "say", halfway, "+"}, denied)
}

// halfDenied checks a run of both. The result that it returns has the output of the allowed steps, and their status.
func (w *world) halfDenied(result testbed.Result) testbed.Result {
	w.Helper()
	before, after, passed := strings.Cut(result.Want(w.T, statusDenied).Stdout, halfway+"\n")
	if !passed {
		w.Fatalf("the control failed: %+v", result)
	}
	w.lacks(after, canary)
	return testbed.Result{Stdout: before, Stderr: result.Stderr}
}

// repeats wants a text in the output once for each of n steps.
func (w *world) repeats(output, text string, n int) {
	w.Helper()
	if strings.Count(output, text) != n {
		w.Fatalf("want %q %d times:\n%s", text, n, output)
	}
}

func (w *world) unconfined(steps ...string) testbed.Result {
	w.Helper()
	return testbed.Finish(w.T, w.program(w.probe, steps...))
}

func (w *world) lacks(output, text string) {
	w.Helper()
	if strings.Contains(output, text) {
		w.Fatalf("the output holds %q:\n%s", text, output)
	}
}

func do(words ...string) []string { return words }

// allOf succeeds if every attempt does, and anyOf is denied if every attempt is.
func allOf(attempts ...[]string) []string { return join("+", attempts) }
func anyOf(attempts ...[]string) []string { return join("or", attempts) }

func join(separator string, attempts [][]string) (words []string) {
	for _, attempt := range attempts {
		words = append(append(words, separator), attempt...)
	}
	return words[1:]
}
