//go:build full

package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAPodThatCannotStartSaysWhy(t *testing.T) {
	w := newWorld(t)
	run := func(image, namespace, flags string) testbed.Result {
		return w.User.Run(append(strings.Fields(fmt.Sprintf("exec --name failing --isolation kubernetes --image %s --kubernetes fence=init-container --kubernetes namespace=%s %s", image, namespace, flags)), "--", "true")...)
	}
	run("localhost:9/absent", unplugged, "").Want(t, 125, "the node can't pull the image localhost:9/absent", "pull_secrets")
	run(testbed.PodImage, unplugged, "--kubernetes guest_image="+testbed.PodImage).Want(t, 125, "the pod's container prepare failed", "gateway.Dockerfile")
	run(testbed.PodImage, unplugged, "--kubernetes claims.read=absent:/data").Want(t, 125, "no node takes the pod", `"absent" not found`)
	run(testbed.PodImage, "absent", "").Want(t, 125, `namespaces "absent" not found`, "kubernetes.namespace")
	run(testbed.PodImage, unplugged, "--kubernetes context=absent").Want(t, 125, "kubectl has no cluster to use", "absent")
	w.awaitNoPods(unplugged, "failing")

	stranger := testbed.WriteFile(t, w.Home+"/stranger", w.cluster.Kubeconfig(w.cluster.Run(t, "create", "token", "default")))
	run(testbed.PodImage, unplugged, "--kubernetes context=test --kubernetes kubeconfig="+stranger).Want(t, 125, `cannot create resource "pods"`, "deploy/base/sandboxes.yaml")
	if left, _ := filepath.Glob(w.Bulkhead + "/*/pods-v1/*-*"); len(left) > 0 {
		t.Errorf("leases are left: %v", left)
	}
}

func TestDoctorStartsAPod(t *testing.T) {
	w := newWorld(t)
	w.Config(`version: 1
kubernetes: {fence: init-container, namespace: unplugged}
servers:
  fine: {isolation: kubernetes, command: a}
  alike: {isolation: kubernetes, command: b}
  lost: {isolation: kubernetes, command: c, kubernetes: {namespace: absent}}
`)
	report := w.User.Run("doctor").Want(t, 1, "ok    kubernetes    with the settings of fine, a pod starts", `fail  kubernetes    with the settings of lost`)
	if strings.Contains(report.Stdout, "alike") {
		t.Errorf("the same settings were tried twice:\n%s", report.Stdout)
	}
}

// children lists the processes that one of the test's has started.
func children(parent int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(word)
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestPodsOfADeadGatewayGoAwayAndNoOthers(t *testing.T) {
	w := newWorld(t)
	talks := map[string]*testbed.Talk{}
	for _, name := range []string{"living", "killed", "wiped"} {
		talks[name] = testbed.NewTalk(t, w.Command(execArgs("--name "+name, waiter...)...))
	}
	for _, talk := range talks {
		talk.Expect("up")
	}

	testbed.Must(t, talks["killed"].Cmd.Process.Kill())
	w.awaitNoPods(unplugged, "killed")

	// As when the gateway's own container ends: kubectl and the janitor die with it.
	wiped, pod := talks["wiped"].Cmd.Process, w.onlyPod(unplugged, "wiped")
	testbed.Must(t, wiped.Signal(syscall.SIGSTOP))
	for _, pid := range children(wiped.Pid) {
		testbed.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	testbed.Must(t, wiped.Kill())
	w.cluster.Run(t, "wait", pod, "--namespace", unplugged, "--timeout=60s", "--for=jsonpath={.status.phase}=Succeeded")
	w.exec("", "true").Want(t, 0)
	w.awaitNoPods(unplugged, "wiped")

	talks["living"].Send("still here")
	talks["living"].Expect("still here")
	talks["living"].End()
	w.awaitNoPods(unplugged, "living")
}
