//go:build full

package kubernetes

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestWhatACommandFindsInItsPod(t *testing.T) {
	w := newWorld(t)
	const image = "localhost/furnished:test"
	w.cluster.Import(t, image, testbed.Rootfs{Files: map[string]string{"/app/bin/tool": "#!/bin/sh\necho tool in $PWD"}},
		testbed.ImageConfig{User: "0", WorkingDir: "/app", Env: []string{"PATH=/app/bin:/bin", "A=image", "B=image"}, Entrypoint: []string{"false"}})
	w.cluster.Apply(t, "{apiVersion: v1, kind: Service, metadata: {name: neighbour, namespace: unplugged}, spec: {ports: [{port: 80}]}}")
	result := w.User.Run("exec", "--isolation=kubernetes", "--kubernetes=namespace="+unplugged, "--kubernetes=fence=init-container", "--image", image, "--env=B=given",
		"--secret-file=KEY="+testbed.WriteFile(t, w.Home+"/key", "six words that are a key"), "--", "sh", "-c", `
		echo key of $(wc -w <$KEY) in $(stat -fc %T $KEY); echo more >>$KEY || echo key is kept
		tool; echo uid $(id -u); env; cat /proc/self/status /proc/self/mounts
		touch /app/x || echo root is closed; touch ~/x /tmp/x /dev/shm/x && echo home is open; rm /.bulkhead/guest || echo guest is kept
		cat /proc/[0-9]*/cmdline | tr '\0' ' ' | grep -c 'pod-1 [r]elay'; echo complaint >&2; exit 7`).
		Want(t, 7, "key of 6 in tmpfs\nkey is kept", "tool in /app", "uid 65534", "A=image", "B=given", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "root is closed", "home is open", "guest is kept\n0\n")
	for _, absent := range []string{"serviceaccount", "KUBERNETES_", "NEIGHBOUR_", "KUBECONFIG", "complaint"} {
		if strings.Contains(result.Stdout, absent) {
			t.Errorf("the output holds %s:\n%s", absent, result.Stdout)
		}
	}
	w.exec("", "no-such-program").Want(t, 127, "no such command in the image", "a pod sees no program of this machine")
}

func TestStreamsPassUnchanged(t *testing.T) {
	w := newWorld(t)
	data := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	if result := w.RunWithInput(string(data), execArgs("", "cat")...); result.Status != 0 || result.Stdout != string(data) {
		t.Errorf("status %d, and %d bytes came back: %s", result.Status, len(result.Stdout), result.Stderr)
	}
}

func TestLimitsHold(t *testing.T) {
	w := newWorld(t)
	const hog = "probe hog 128 2"
	w.exec("--memory 64m", strings.Fields(hog+" + sleep 100")...).Want(t, 137, "out of memory", "--memory")
	if len(w.Audit(audit.LimitHit)) != 1 {
		t.Errorf("on record: %+v", w.Audit())
	}
	w.exec("--pids 30", "probe", "fork", "100").Want(t, statusDenied)
	w.exec("--memory 512m --pids 130 --cpu 0.5", "sh", "-c", hog+" + fork 100 && cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us 2>/dev/null | grep .").Want(t, 0, "50000")
}

// volume makes a volume for one claim, and returns its folder.
func (w *world) volume(namespace, claim string) string {
	dir := w.cluster.Dir + "/volumes/" + claim
	testbed.Must(w, os.MkdirAll(dir, 0o755))
	w.cluster.Apply(w, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: 10Gi}, accessModes: [ReadWriteOnce],
  claimRef: {name: %[1]s, namespace: %s}, local: {path: %s},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}}}`, claim, namespace, dir))
	return dir
}

func TestClaimsTakeThePlaceOfHostPaths(t *testing.T) {
	w := newWorld(t)
	notes, manuals := w.volume(unplugged, "notes"), w.volume(unplugged, "manuals")
	testbed.WriteFile(t, manuals+"/page", "a page")
	testbed.Must(t, os.Chmod(manuals, 0o777))
	for _, claim := range []string{"notes", "manuals"} {
		w.cluster.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, namespace: unplugged}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}", claim))
	}
	w.exec("--kubernetes claims.write=notes:/data --kubernetes claims.read=manuals:/usr/share/manuals --kubernetes start_timeout=90s",
		"sh", "-c", "cp /usr/share/manuals/page /data/copy && touch /usr/share/manuals/new").Want(t, 1, "Read-only file system")
	if copied, err := os.ReadFile(notes + "/copy"); string(copied) != "a page" {
		t.Errorf("the claim holds %q, %v", copied, err)
	}
}

func TestARuntimeClassIsAskedFor(t *testing.T) {
	w := newWorld(t)
	w.cluster.Apply(t, `{apiVersion: v1, kind: List, items: [{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: usual}, handler: runc},
  {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: absent}, handler: kata}]}`)
	w.exec("--kubernetes runtime_class=usual", "echo", "ran").Want(t, 0, "ran")
	w.exec("--kubernetes runtime_class=unknown", "true").Want(t, 125, `RuntimeClass "unknown" not found`)
	w.exec("--kubernetes runtime_class=absent", "true").Want(t, 125, "the node can't set the pod up", `"kata"`)
}
