//go:build full

package kubernetes

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// The namespaces. The first two enforce Pod Security restricted, and in the second a deny-all policy takes effect.
const (
	restricted = "restricted"
	policed    = "policed"
	unplugged  = testbed.UnpluggedNamespace
)

const statusDenied = 10

func TestMain(m *testing.M) {
	// A pod's start is mostly waiting.
	_ = flag.Set("test.parallel", "4")
	status := m.Run()
	if err := testbed.StopCluster(); err != nil {
		fmt.Println(err)
		status = 1
	}
	os.Exit(status)
}

// world is a user who administers the cluster.
type world struct {
	*testing.T
	*testbed.User
	cluster *testbed.Cluster
}

var furnished sync.Once

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	probe := testbed.Build(t, "./e2e/confinement/probe")
	w := &world{t, testbed.NewUser(t), testbed.SharedCluster(t)}
	w.cluster.Use(w.User)
	if testbed.GivenCluster() != nil {
		return w
	}
	furnished.Do(func() {
		w.cluster.Import(t, testbed.PodImage, testbed.Rootfs{Programs: []string{"node", "curl", probe}}, testbed.ImageConfig{})
		for name, level := range map[string]string{restricted: "restricted", policed: "restricted", unplugged: "privileged"} {
			w.namespace(name, level)
		}
	})
	return w
}

func (w *world) namespace(name, level string) {
	w.Helper()
	w.cluster.Apply(w, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: %s}}}", name, level))
	w.cluster.Run(w, "wait", "--for=create", "--namespace", name, "serviceaccount/default")
}

// execArgs run a command behind the init-container fence.
func execArgs(flags string, command ...string) []string {
	return slices.Concat([]string{"exec"}, testbed.PodFlags(), strings.Fields(flags), []string{"--"}, command)
}

func (w *world) exec(flags string, command ...string) testbed.Result {
	w.Helper()
	return w.User.Run(execArgs(flags, command...)...)
}

// policyArgs run a command behind the default fence.
func policyArgs(namespace, flags string, command ...string) []string {
	return slices.Concat([]string{"exec", "--isolation=kubernetes", "--image=" + testbed.PodImage, "--kubernetes=namespace=" + namespace}, strings.Fields(flags), []string{"--"}, command)
}

func (w *world) pods(namespace, server string) []string {
	w.Helper()
	return strings.Fields(w.cluster.Run(w, "get", "pods", "--namespace", namespace, "--selector=bulkhead.server="+server, "--output=name"))
}

func (w *world) onlyPod(namespace, server string) string {
	w.Helper()
	pods := w.pods(namespace, server)
	if len(pods) != 1 {
		w.Fatalf("%s has the pods %v", server, pods)
	}
	return pods[0]
}

func (w *world) awaitNoPods(namespace, server string) {
	w.Helper()
	for _, pod := range w.pods(namespace, server) {
		w.cluster.Run(w, "wait", "--for=delete", "--timeout=60s", "--namespace", namespace, pod)
	}
}

// inside runs a command in a server's container but not under its guest, so that only the fence is in its way.
func (w *world) inside(namespace, pod string, command ...string) testbed.Result {
	w.Helper()
	return testbed.Finish(w, w.cluster.Command(append([]string{"exec", "--namespace", namespace, pod, "--container=server", "--"}, command...)...))
}

// greeter listens on the node, for TCP and UDP, where a pod without a fence reaches it.
func (w *world) greeter() (address string) {
	w.Helper()
	var l net.Listener
	var datagrams net.PacketConn
	testbed.Must(w, w.cluster.OnNode(w, func() (err error) {
		if l, err = net.Listen("tcp", testbed.NodeAddr+":0"); err == nil {
			datagrams, err = net.ListenPacket("udp", l.Addr().String())
		}
		return err
	}))
	w.Cleanup(func() {
		l.Close()
		datagrams.Close()
	})
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_, _ = io.WriteString(conn, "hello")
			conn.Close()
		}
	}()
	go func() {
		for _, from, err := datagrams.ReadFrom(make([]byte, 9)); err == nil; _, from, err = datagrams.ReadFrom(make([]byte, 9)) {
			_, _ = datagrams.WriteTo([]byte("hello"), from)
		}
	}()
	return l.Addr().String()
}

// police stands in for a network plugin that enforces policies, which the
// cluster lacks: the node drops all packets of a pod that the namespace's policy selects.
func (w *world) police(namespace string) {
	cmd := w.cluster.Command("get", "pods", "--namespace", namespace, "--watch", "--output=json")
	out, err := cmd.StdoutPipe()
	testbed.Must(w, err)
	testbed.Must(w, cmd.Start())
	done := make(chan struct{})
	w.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-done
		_ = cmd.Wait()
	})
	go func() {
		defer close(done)
		var selector map[string]string
		for changes, fenced := json.NewDecoder(out), map[string]bool{}; ; {
			var pod struct {
				Metadata struct{ Labels map[string]string }
				Status   struct{ PodIP string }
			}
			if changes.Decode(&pod) != nil {
				return
			}
			for selector == nil && w.Context().Err() == nil {
				labels, _ := w.cluster.Command("get", "networkpolicy/bulkhead-deny-all", "--namespace", namespace, "--output=jsonpath={.spec.podSelector.matchLabels}").Output()
				_ = json.Unmarshal(labels, &selector)
			}
			selected, address := true, pod.Status.PodIP
			for key, value := range selector {
				selected = selected && pod.Metadata.Labels[key] == value
			}
			if address == "" || fenced[address] == selected {
				continue
			}
			change, hole := netlink.RouteDel, &netlink.Route{Dst: netlink.NewIPNet(net.ParseIP(address)), Type: unix.RTN_BLACKHOLE}
			if fenced[address] = selected; selected {
				change = netlink.RouteReplace
			}
			if err := w.cluster.OnNode(w, func() error { return change(hole) }); err != nil {
				w.Error(err)
			}
		}
	}()
}
