package kubernetes

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend/attach"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/podguest"
)

const useInitContainer = "set kubernetes.fence: init-container, in a namespace exempt from Pod Security restricted"

// prove puts the pod under the NetworkPolicy, and lets its init container end
// only if that cuts it off. Until then no container of the server's image exists.
func (r *run) prove(ctx context.Context, w *watch, labels map[string]string) error {
	labels = maps.Clone(labels)
	labels[fenceLabel] = fenceClosed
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
	hear := func(want string) error {
		line, err := lines.ReadString('\n')
		if word, target, _ := strings.Cut(line, " "); err == nil && word != want {
			return unproven(word, oneLine(target))
		}
		return err
	}
	goOn := func() error {
		_, err := io.WriteString(prover, "\n")
		return err
	}
	closeFence := func() error {
		_, err := r.client.output(ctx, nil, "patch", "pod", r.name, "--type=merge", fmt.Sprintf(`--patch={"metadata":{"labels":{%q:%q}}}`, fenceLabel, fenceClosed))
		return err
	}
	for _, step := range []func() error{func() error { return hear(podguest.Reached) }, closeFence, goOn, func() error { return hear(podguest.Cut) }, goOn} {
		if err = step(); err != nil {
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
		return fault.NoSandbox("fence_not_proven", "the pod can't reach %s even before it is fenced, so not reaching it afterwards would prove nothing", target).
			Fix("let pods with the label %s=%s reach it, or name an address that they can in kubernetes.probe; or %s", fenceLabel, fencePending, useInitContainer)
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
