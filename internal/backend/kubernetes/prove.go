package kubernetes

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend/attach"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/podguest"
)

const useInitContainer = "set kubernetes.fence: init-container, in a namespace exempt from Pod Security restricted"

// prove lets the init container end only if the NetworkPolicy, and nothing else,
// cuts the pod off. Until then no container of the server's image exists.
func (r *run) prove(ctx context.Context, w *watch, labels map[string]string) error {
	if err := r.client.ensurePolicy(ctx, labels); err != nil {
		return err
	}
	if err := w.untilRunning(ctx, prepareContainer); err != nil {
		return err
	}
	prover, err := r.exec(prepareContainer, podguest.Prove, r.spec.Manifest.Kubernetes.Probe)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { prover.Close() })()
	lines := bufio.NewReader(io.LimitReader(prover, 4<<10))
	// step waits for a word, and sets the fence's label, if one is given, before the prover goes on.
	step := func(want, fence string) error {
		line, err := lines.ReadString('\n')
		if word, target, _ := strings.Cut(line, " "); err == nil && word != want {
			return unproven(word, oneLine(target))
		}
		if err == nil && fence != "" {
			_, err = r.client.output(ctx, nil, "patch", "pod", r.name, "--type=merge", fmt.Sprintf(`--patch={"metadata":{"labels":{%q:%q}}}`, fenceLabel, fence))
		}
		if err == nil {
			_, err = io.WriteString(prover, "\n")
		}
		return err
	}
	for _, s := range []struct{ want, fence string }{{podguest.Cut, fencePending}, {podguest.Reached, fenceClosed}, {podguest.Cut, ""}} {
		if err = step(s.want, s.fence); err != nil {
			break
		}
	}
	prover.Close()
	if words := prover.End(); err != nil && fault.From(err).Exit != fault.ExitNoSandbox {
		return cmp.Or(context.Cause(ctx), error(failure(cmp.Or(words, err.Error()))))
	}
	return err
}

func unproven(word, target string) error {
	switch word {
	case podguest.StillOpen:
		return fault.NoSandbox("fence_not_enforced", "this cluster accepts a deny-all NetworkPolicy and doesn't enforce it: the pod still reaches %s", target).
			Fix("install a network plugin that enforces policies; or %s", useInitContainer)
	case podguest.Unreachable:
		return fault.NoSandbox("fence_not_proven", "the pod can't reach %s even with its fence lifted, so not reaching it proves nothing", target).
			Fix("let pods with the label %s=%s reach it, or name an address that they can in kubernetes.probe; or %s", fenceLabel, fencePending, useInitContainer)
	case podguest.SeveralLinks:
		return fault.NoSandbox("fence_not_proven", "the pod has the links %s, and a NetworkPolicy and its proof cover only one", target).
			Fix("give this namespace's pods a single network; or %s", useInitContainer)
	case podguest.TargetLeft:
		return fault.NoSandbox("fence_not_proven", "%s hung up while the fence was tried, so not reaching it proves nothing", target).
			Fix("try again; or name in kubernetes.probe an address that keeps a silent connection open")
	}
	return fault.NoSandbox("wrong_guest", "the guest's image said %q, which is not this version's proof", oneLine(word)).Fix(rebuildGuest)
}

// exec runs a role of Bulkhead's own in one of the containers of its own image.
func (r *run) exec(container string, role ...string) (attach.Carrier, error) {
	args := append([]string{"exec", "--stdin", "--container=" + container, "pod/" + r.name, "--", podguest.ImagePath, podguest.Arg}, role...)
	// The call has no deadline of its own: closing the carrier ends it.
	return attach.Spawn(r.client.command(context.Background(), args...), func() {})
}
