package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/attach"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/podguest"
)

const defaultStartTimeout = 2 * time.Minute

// run is one pod, and its guest's attach.Carrier.
type run struct {
	attach.Carrier
	client kubectl
	spec   backend.Spec
	name   string
	lease  *lease

	mu sync.Mutex
	// lost is set if the channel ended from the pod's side, before it was closed.
	closed, lost bool
}

func newRun(client kubectl, spec backend.Spec) *run {
	spec.LimitHit = attach.OncePerLimit(spec.LimitHit)
	return &run{client: client, spec: spec, name: podName(spec.Manifest.Name, unique())}
}

func (r *run) start(ctx context.Context) (_ backend.Process, err error) {
	if r.lease, err = takeLease(r.client, r.spec.Dirs.State); err != nil {
		return nil, fault.NoSandbox("state_unwritable", "can't put the pod on record: %w", err).Fix("make the state folder writable, or set BULKHEAD_HOME to a folder that is")
	}
	if err := r.bringUp(ctx); err != nil {
		return nil, err
	}
	if r.Carrier, err = r.exec(channelContainer, podguest.Relay); err != nil {
		r.remove()
		return nil, err
	}
	process, err := attach.Start(ctx, r, r.spec, attach.Options{Entries: r.spec.View.Entries, Verify: func(facts channel.Facts) (channel.Launch, error) {
		return launch(r.spec.Manifest, facts.Applied)
	}})
	if err == nil {
		return process, nil
	}
	switch f := fault.From(err); f.Code {
	case attach.CodeNoGuest:
		return nil, failure(f.Reason)
	case "wrong_guest":
		return nil, f.Fix(rebuildGuest)
	case "command_not_found":
		return nil, f.Fix("use an image that has it (--image): a pod sees no program of this machine")
	}
	return nil, err
}

// bringUp returns once the pod is fenced and its guest waits. If it fails, the pod is gone.
func (r *run) bringUp(ctx context.Context) (err error) {
	options := r.spec.Manifest.Kubernetes
	limit := cmp.Or(options.StartTimeout, defaultStartTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fault.NoSandbox("start_abandoned", "the pod %s didn't start within %s", r.name, limit).
		Fix("if its image takes long to pull, raise kubernetes.start_timeout"))
	defer cancel()

	sent, _ := json.Marshal(describePod(r.name, r.lease.id, r.spec))
	admitted, err := r.client.outputOf(ctx, func(cmd *exec.Cmd) {
		cmd.Stdin = bytes.NewReader(sent)
		r.lease.outlast(cmd)
	}, "create", "--validate=false", "--output=json", "--filename=-")
	if err != nil {
		// Unless the cluster said no, the pod may exist. That is left to the janitor, which keeps nobody waiting.
		r.lease.release(slices.Contains([]string{codeForbidden, codeRefused, codeNoNamespace}, fault.From(err).Code))
		return err
	}
	defer func() {
		if err != nil {
			r.remove()
		}
	}()
	var pod podState
	if err := cmp.Or(checkAdmitted(sent, admitted), json.Unmarshal(admitted, &pod)); err != nil {
		return err
	}
	w := newWatch(ctx, r.client, pod, options.StartTimeout != 0)
	if options.Fence != manifest.FenceInitContainer {
		if err := r.prove(ctx, w, pod.Metadata.Labels); err != nil {
			return err
		}
	}
	return w.untilRunning(ctx, serverContainer, channelContainer)
}

func (r *run) remove() {
	_, err := r.client.output(context.Background(), nil, "delete", "pod", r.name, "--ignore-not-found", "--wait=false")
	r.lease.release(err == nil)
}

func (r *run) Read(p []byte) (int, error) {
	n, err := r.Carrier.Read(p)
	if err != nil {
		r.mu.Lock()
		r.lost = r.lost || !r.closed
		r.mu.Unlock()
	}
	return n, err
}

func (r *run) Close() error {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	return r.Carrier.Close()
}

// End implements attach.Carrier.
func (r *run) End() string {
	defer r.remove()
	words := r.Carrier.End()
	r.mu.Lock()
	lost := r.lost
	r.mu.Unlock()
	if lost {
		return cmp.Or(r.fate(), words)
	}
	return words
}

// fate asks why a pod ended by itself. Its node takes a moment to say.
func (r *run) fate() string {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		var list struct{ Items []podState }
		if r.client.get(ctx, &list, "pods", "--field-selector=metadata.name="+r.name) != nil {
			break
		}
		if len(list.Items) == 0 || list.Items[0].Metadata.DeletionTimestamp != "" {
			return "the pod " + r.name + " was deleted"
		}
		status := list.Items[0].Status
		if status.Message != "" {
			return oneLine(status.Message)
		}
		if ended := status.container(serverContainer).State.Terminated; ended != nil {
			// With cgroup v2 the kernel kills the guest along with the server.
			if ended.Reason == "OOMKilled" {
				r.spec.LimitHit(backend.Memory)
			}
			break
		}
	}
	return ""
}
