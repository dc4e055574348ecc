package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
)

const (
	// patience is how long a pod may lack a node, a volume or its sandbox, unless the manifest sets a time-out.
	patience     = 10 * time.Second
	rebuildGuest = "build deploy/gateway.Dockerfile from this version of Bulkhead, and name that image in kubernetes.guest_image"
)

// watch follows a pod through its start.
type watch struct {
	client  kubectl
	pod     podState
	patient bool
	changes chan podState
	// ended is set before changes is closed.
	ended error
}

// newWatch lasts as long as ctx.
func newWatch(ctx context.Context, client kubectl, pod podState, patient bool) *watch {
	w := &watch{client: client, pod: pod, patient: patient, changes: make(chan podState)}
	go func() {
		defer close(w.changes)
		// An API server ends a watch when it likes.
		for w.ended == nil && ctx.Err() == nil {
			w.ended = w.follow(ctx, pod.Metadata.Name)
		}
	}()
	return w
}

func (w *watch) follow(ctx context.Context, name string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stderr bounded.Tail
	cmd := w.client.command(ctx, "get", "pod", name, "--watch", "--output-watch-events", "--output=json")
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	heard, room := false, &io.LimitedReader{R: out}
	for events := json.NewDecoder(room); ctx.Err() == nil; heard = true {
		var event struct {
			Type   string
			Object json.RawMessage
		}
		room.N = maxAnswer
		err := events.Decode(&event)
		if err != nil && (room.N == 0 || !errors.Is(err, io.EOF)) { // kubectl may go on, with nothing more to be understood
			cancel()
			_ = cmd.Wait()
			return unreadable(err)
		} else if err != nil {
			break
		}
		var pod podState
		if json.Unmarshal(event.Object, &pod) != nil {
			continue // an ERROR holds a status, and the watch ends after it
		}
		if event.Type == "DELETED" {
			pod.Metadata.DeletionTimestamp = "now"
		}
		select {
		case w.changes <- pod:
		case <-ctx.Done():
		}
	}
	out.Close()
	if cmd.Wait() != nil || !heard {
		return failure(cmp.Or(lastWords(stderr.String()), "the watch ended"))
	}
	return nil
}

// untilRunning returns as soon as the containers run, or it is clear that they won't.
func (w *watch) untilRunning(ctx context.Context, containers ...string) error {
	look := time.NewTicker(patience)
	defer look.Stop()
	var stuck error
	for {
		if err := doom(w.pod); err != nil {
			return err
		}
		if !slices.ContainsFunc(containers, func(name string) bool { return w.pod.Status.container(name).State.Running == nil }) {
			return nil
		}
		select {
		case pod, open := <-w.changes:
			if !open {
				return cmp.Or(context.Cause(ctx), w.ended)
			}
			w.pod = pod
		case <-look.C:
			if stuck = w.obstacle(ctx); stuck != nil && !w.patient {
				return stuck
			}
		case <-ctx.Done():
			return cmp.Or(unscheduled(w.pod), stuck, context.Cause(ctx))
		}
	}
}

const waitLonger = "; if it only takes time, set kubernetes.start_timeout"

func unscheduled(pod podState) error {
	for _, c := range pod.Status.Conditions {
		if c.Type == "PodScheduled" && c.Status == "False" {
			return fault.NoSandbox("pod_unschedulable", "no node takes the pod: %s", oneLine(cmp.Or(c.Message, c.Reason))).
				Fix("check its claims, its RuntimeClass and the nodes' room" + waitLonger)
		}
	}
	return nil
}

// obstacle finds what may pass. A node says some of it only in events.
func (w *watch) obstacle(ctx context.Context) error {
	waiting := w.pod.Status.container(prepareContainer).State
	if err := unscheduled(w.pod); err != nil || waiting.Running != nil || waiting.Terminated != nil {
		return err
	}
	var events struct {
		Items []struct{ Reason, Message string }
	}
	_ = w.client.get(ctx, &events, "events", "--field-selector=involvedObject.uid="+w.pod.Metadata.UID) // they only improve a message
	// One mishap is usual on a busy node, and a later step shows that it has passed.
	if slices.ContainsFunc(events.Items, func(e struct{ Reason, Message string }) bool { return e.Reason == "Pulling" || e.Reason == "Pulled" }) {
		return nil
	}
	for _, e := range slices.Backward(events.Items) {
		if slices.Contains([]string{"FailedCreatePodSandBox", "FailedMount", "FailedAttachVolume"}, e.Reason) {
			return fault.NoSandbox("pod_failed", "the node can't set the pod up: %s", oneLine(e.Message)).Fix("check its claims and its RuntimeClass" + waitLonger)
		}
	}
	return nil
}

// doom finds what won't pass.
func doom(pod podState) error {
	if pod.Metadata.DeletionTimestamp != "" {
		return fault.NoSandbox("pod_deleted", "the pod %s was deleted as it started", pod.Metadata.Name).Fix("try again")
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, ended := c.State.Waiting, c.State.Terminated
		switch {
		case waiting != nil && (strings.Contains(waiting.Reason, "Image") || waiting.Reason == "RegistryUnavailable"):
			return fault.NoSandbox("no_image", "the node can't pull the image %s: %s", oneLine(c.Image), oneLine(cmp.Or(waiting.Message, waiting.Reason))).
				Fix("push it to a registry that the nodes reach; for a private one, set kubernetes.pull_secrets")
		case waiting != nil && strings.HasSuffix(waiting.Reason, "Error"):
			return containerFailed(c.Name, cmp.Or(waiting.Message, waiting.Reason))
		case ended != nil && (c.Name != prepareContainer || ended.ExitCode != 0):
			return containerFailed(c.Name, cmp.Or(ended.Message, ended.Reason))
		}
	}
	if pod.Status.Phase == "Failed" {
		return fault.NoSandbox("pod_failed", "the node refused the pod: %s", oneLine(cmp.Or(pod.Status.Message, pod.Status.Reason))).Fix("see the node: kubectl describe nodes")
	}
	return nil
}

func containerFailed(name, words string) error {
	err := fault.NoSandbox("pod_failed", "the pod's container %s failed: %s", name, oneLine(words))
	if name == serverContainer {
		return err.Fix("check the image, and that limits.memory leaves the guest some 20 MiB")
	}
	return err.Fix(rebuildGuest)
}
