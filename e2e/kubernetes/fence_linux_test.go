//go:build full

package kubernetes

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// waiter says that it runs, and ends with its input.
var waiter = []string{"sh", "-c", "echo up; exec cat"}

func TestTheSuitesNetworkCasesPassOnTheInitContainerFence(t *testing.T) {
	w := newWorld(t)
	cases := []string{"TestOnlyAllowedHostsAreReached", "TestNoUDPLeaves", "TestNoNameLeaksThroughDNS", "TestHostLoopback",
		"TestServersPortsAreNotTheHosts", "TestUDPOnLoopbackStaysInside", "TestAbstractSockets",
		"TestTheProxyInsideFollowsTheSameRules", "TestARunningServerFollowsGrantsAndEdits", "TestAToolsRulesAreOpenOnlyDuringItsCalls"}
	cmd := exec.Command("go", "test", "-tags=full", "-vet=off", "-count=1", "-v", "-parallel=4", "-run=^("+strings.Join(cases, "|")+")$",
		"./e2e/confinement", "./e2e/network", "./e2e/approval")
	cmd.Dir, cmd.Env = testbed.Root(t), append(os.Environ(), w.cluster.Variable())
	result := testbed.Finish(t, cmd)
	for _, name := range cases {
		result.Want(t, 0, "--- PASS: "+name+"/kubernetes ")
	}
}

func TestAnUnenforcedPolicyIsDetectedAndRefused(t *testing.T) {
	w := newWorld(t)
	const reason = "accepts a deny-all NetworkPolicy and doesn't enforce it: the pod still reaches " + testbed.NodeAddr + ":443"
	w.User.Run(policyArgs(restricted, "--name unfenced", "true")...).Want(t, 125, reason, "kubernetes.fence: init-container")
	if records := w.Audit(audit.Disconnect); len(records) != 1 || records[0].Code != "fence_not_enforced" || !strings.Contains(records[0].Reason, reason) {
		t.Errorf("on record: %+v", records)
	}
	w.cluster.Run(t, "get", "networkpolicy/bulkhead-deny-all", "--namespace", restricted)
	w.awaitNoPods(restricted, "unfenced")
	var started []string
	for event := range strings.Lines(w.cluster.Run(t, "get", "events", "--namespace", restricted, "--field-selector=reason=Created",
		`--output=jsonpath={range .items[*]}{.involvedObject.name} {.involvedObject.fieldPath}{"\n"}{end}`)) {
		if strings.HasPrefix(event, "bulkhead-unfenced-") {
			started = append(started, strings.Fields(event)[1])
		}
	}
	if !slices.Equal(started, []string{"spec.initContainers{prepare}"}) {
		t.Errorf("the node made the containers %v", started)
	}
}

// On this cluster nothing is fenced, yet every connection after the first fails.
func TestATargetThatGoesDownProvesNothing(t *testing.T) {
	w := newWorld(t)
	var l net.Listener
	testbed.Must(t, w.cluster.OnNode(t, func() (err error) { l, err = net.Listen("tcp", testbed.NodeAddr+":0"); return err }))
	first := make(chan net.Conn, 1)
	go func() {
		conn, _ := l.Accept()
		l.Close()
		first <- conn
	}()
	target := l.Addr().String()
	result := w.User.Run(policyArgs(restricted, "--kubernetes probe="+target, "true")...)
	l.Close()
	conn := <-first
	if conn == nil {
		t.Fatalf("the pod never reached the target: %+v", result)
	}
	conn.Close()
	result.Want(t, 125, "can't reach "+target+" even with its fence lifted")
}

func TestAnEnforcedPolicyIsProvenUnderPodSecurityRestricted(t *testing.T) {
	w := newWorld(t)
	w.police(policed)
	talk := testbed.NewTalk(t, w.Command(policyArgs(policed, "--name proven", waiter...)...))
	talk.Expect("up")
	w.inside(policed, w.onlyPod(policed, "proven"), "nc", "-w", "2", testbed.NodeAddr, strings.Split(w.greeter(), ":")[1]).Want(t, 1)
	if status, _ := talk.End(); status != 0 {
		t.Errorf("status %d: %s", status, talk.Stderr())
	}

	w.cluster.Apply(t, `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: dns-for-all, namespace: policed},
  spec: {podSelector: {}, policyTypes: [Egress], egress: [{ports: [{port: 53, protocol: UDP}]}]}}`)
	w.User.Run(policyArgs(policed, "", "true")...).Want(t, 125, "the NetworkPolicy dns-for-all selects the server's pod and allows it traffic")
}

func TestTheInitContainerTakesTheNetworkDownForGood(t *testing.T) {
	w := newWorld(t)
	w.User.Run(policyArgs(restricted, "--kubernetes fence=init-container", "true")...).Want(t, 125, "violates PodSecurity", "enforce=privileged")

	target := w.greeter()
	talk := testbed.NewTalk(t, w.Command(execArgs("--name unplugged --network all", waiter...)...))
	talk.Expect("up")
	pod := w.onlyPod(unplugged, "unplugged")
	w.inside(unplugged, pod, "ip", "link", "set", "eth0", "up").Want(t, 2, "not permitted")
	for _, protocol := range []string{"tcp", "udp"} {
		w.inside(unplugged, pod, "probe", "dial", protocol, target).Want(t, statusDenied, "unreachable")
	}

	// The control is the same pod without its init container, in a namespace that enforces restricted.
	var same struct {
		Spec map[string]any `json:"spec"`
	}
	testbed.Must(t, json.Unmarshal([]byte(w.cluster.Run(t, "get", pod, "--namespace", unplugged, "--output=json")), &same))
	delete(same.Spec, "initContainers")
	same.Spec["containers"].([]any)[0].(map[string]any)["command"] = []string{"probe", "dial", "tcp", target, "+", "dial", "udp", target}
	same.Spec["containers"].([]any)[1].(map[string]any)["command"] = []string{"true"}
	spec, err := json.Marshal(same.Spec)
	testbed.Must(t, err)
	w.cluster.Apply(t, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "control", "namespace": %q}, "spec": %s}`, restricted, spec))
	w.cluster.Run(t, "wait", "pod/control", "--namespace", restricted, "--timeout=90s", "--for=jsonpath={.status.phase}=Succeeded")
	talk.End()
}
