// Package kubernetes runs a command in a pod, by way of kubectl. The cluster
// is told only the image, the limits and the claims; the command, its variables
// and its network go over the guest's channel. Package podguest is the pod's side.
package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// GuestImageVariable names Bulkhead's own image, for a manifest that doesn't.
const GuestImageVariable = "BULKHEAD_GUEST_IMAGE"

// Backend implements backend.Backend.
type Backend struct{}

// GuestImage is Bulkhead's own image, or empty.
func GuestImage(m *manifest.Manifest) string {
	return cmp.Or(m.Kubernetes.GuestImage, os.Getenv(GuestImageVariable))
}

// Admit refuses what no pod can be given. It asks no cluster.
func Admit(m *manifest.Manifest) error {
	paths := slices.Concat(m.Filesystem.Read, m.Filesystem.Write, m.Filesystem.Git, m.Sockets)
	for _, mount := range m.Filesystem.Mounts {
		paths = append(paths, mount.Source)
	}
	switch own := GuestImage(m); {
	case len(paths) > 0:
		return fault.NoSandbox("host_path", "isolation: kubernetes can't grant %s, since a pod sees no files of this machine or of its node", paths[0]).
			Fix("put them in a PersistentVolumeClaim, and name it under kubernetes.claims.read or .write, as CLAIM:/path")
	case m.Network.Mode == manifest.Direct:
		return fault.NoSandbox("not_enforced", "isolation: kubernetes can't enforce network.mode: direct").Fix("use allowlist or all, which pass the gateway")
	case own == "":
		return fault.NoSandbox("no_guest_image", "isolation: kubernetes needs Bulkhead's own image, and none is named").
			Fix("build deploy/gateway.Dockerfile, push it, and name it in kubernetes.guest_image or %s", GuestImageVariable)
	case image.CheckRef(own) != nil:
		return fault.Usage("%s %w", GuestImageVariable, image.CheckRef(own)).Fix("set it to Bulkhead's own image")
	}
	return checkClaims(m)
}

// Check implements backend.Backend. It asks no cluster: each start checks what that really does.
func (Backend) Check(m *manifest.Manifest) (backend.Enforcement, error) {
	const byNode = "the container's cgroup, checked at each start"
	e := backend.Enforcement{Memory: byNode, CPU: byNode, Pids: "a watchdog, not the kernel", Notes: notes(m)}
	if m.Kubernetes.RuntimeClass != "" {
		e.Memory = "the pod's limits, on the word of its runtime, and a watchdog"
		e.CPU = e.Memory
	}
	if m.Limits.MaxCPU() == 0 {
		e.CPU = "no cap"
	}
	if hasOwnUser(m) {
		e.Pids = "RLIMIT_NPROC, for a uid of this pod's own"
	}
	if err := cmp.Or(Admit(m), refusePids(m)); err != nil {
		return e, err
	}
	_, err := findKubectl()
	return e, err
}

func notes(m *manifest.Manifest) []string {
	k := m.Kubernetes
	where := fmt.Sprintf("it runs in a pod, in %s of %s", named("the namespace", k.Namespace, "the default namespace"), named("the context", k.Context, "kubectl's current context"))
	if k.RuntimeClass != "" {
		where += ", under the RuntimeClass " + k.RuntimeClass
	}
	fence := "its fence is a deny-all NetworkPolicy, proven at each start against " + cmp.Or(k.Probe, "the API server")
	if k.Fence == manifest.FenceInitContainer {
		fence = "its fence is an init container that takes the pod's network down, and needs NET_ADMIN for that"
	}
	all := []string{where, fence, "its guest comes from the image " + GuestImage(m), "narrower than native: its home ends with the pod, and names resolve to 127.198.x.x"}
	if m.Filesystem.Scratch != nil {
		all = append(all, "wider than native: a pod's folders in memory can't be made noexec")
	}
	return all
}

func named(kind, name, otherwise string) string {
	if name == "" {
		return otherwise
	}
	return kind + " " + name
}

func findKubectl() (string, error) {
	path, err := exec.LookPath("kubectl")
	if err != nil {
		return "", fault.NoSandbox("no_kubectl", "isolation: kubernetes needs kubectl: %w", err).Fix("install it, in a folder on PATH")
	}
	return path, nil
}

// Start implements backend.Backend.
func (Backend) Start(ctx context.Context, spec backend.Spec) (backend.Process, error) {
	m := spec.Manifest
	if err := cmp.Or(Admit(m), refusePids(m)); err != nil {
		return nil, err
	}
	client, err := connect(ctx, m.Kubernetes)
	if err != nil {
		return nil, err
	}
	return newRun(client, spec).start(ctx)
}
