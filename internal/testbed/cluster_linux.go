package testbed

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"embed"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

//go:embed cluster/*.sh
var clusterScripts embed.FS

const (
	// NodeAddr is an address of the cluster's node that its pods have a route to. The API server has port 443.
	NodeAddr = "10.96.0.1"
	// GuestImage has Bulkhead and kubectl, as deploy/gateway.Dockerfile lays them out.
	GuestImage = "localhost/bulkhead:test"

	// PodImage has node, curl and the confinement suite's probe. A test that hands its cluster on imports it.
	PodImage = "localhost/programs:test"
	// UnpluggedNamespace admits the init-container fence. That test makes it.
	UnpluggedNamespace = "unplugged"

	clusterVariable = "BULKHEAD_TEST_CLUSTER"
)

// Cluster is a real API server, kubelet and containerd, in namespaces and
// cgroups of their own. Its network accepts a NetworkPolicy and enforces none. It needs root.
type Cluster struct {
	// Dir holds the logs, and is the same folder on the node.
	Dir string

	keeper *exec.Cmd
	leash  io.Closer
}

var shared struct {
	sync.Once
	cluster *Cluster
}

// SharedCluster returns the one cluster of this test process and of those that it
// starts. It ends with StopCluster, or with this process, however that ends.
func SharedCluster(t testing.TB) *Cluster {
	t.Helper()
	shared.Do(func() {
		if shared.cluster = GivenCluster(); shared.cluster == nil {
			shared.cluster = startCluster(t)
		}
	})
	if shared.cluster == nil {
		Missing(t, "there is no cluster")
	}
	return shared.cluster
}

// StopCluster stops the shared cluster, and says if anything of it is left.
func StopCluster() error {
	if shared.cluster == nil || shared.cluster.keeper == nil {
		return nil
	}
	return shared.cluster.stop()
}

func startCluster(t testing.TB) *Cluster {
	t.Helper()
	if os.Getuid() != 0 {
		Missing(t, "starting a cluster takes root")
	}
	bin := filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache")), "bulkhead-test", "kubernetes", "bin")
	for _, program := range []string{bin + "/kubelet", "/usr/lib/cni/bridge", "containerd", "nsenter"} {
		Tool(t, program)
	}
	bulkhead := Binary(t)
	dir, err := os.MkdirTemp("", "bulkhead-cluster-")
	Must(t, err)
	c := &Cluster{Dir: dir, keeper: exec.Command("bash", dir+"/keeper.sh", dir)}
	c.configure(t)
	log, err := os.Create(dir + "/node.log")
	Must(t, err)
	defer log.Close()
	c.keeper.Env = []string{"PATH=" + bin + ":/usr/sbin:/usr/bin:/sbin:/bin"}
	c.keeper.Stdout, c.keeper.Stderr, c.keeper.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	c.leash, err = c.keeper.StdinPipe()
	Must(t, err)
	Must(t, c.keeper.Start())

	c.await(t, "containerd.log", "containerd successfully booted")
	// The client enters the node's network, so that a test may use it from any other.
	client := WriteFile(t, dir+"/bin/kubectl", fmt.Sprintf("#!/bin/sh\nexec nsenter --net=%s %s/kubectl \"$@\"\n", c.namespace(t, "net"), bin))
	Must(t, os.Chmod(client, 0o755))
	c.Import(t, "localhost/pause:test", Rootfs{}, ImageConfig{Entrypoint: []string{"/bin/sleep", "inf"}})
	c.Import(t, GuestImage, Rootfs{Programs: []string{bulkhead, bin + "/kubectl"}}, ImageConfig{Entrypoint: []string{"/usr/local/bin/bulkhead"}, User: "65532:65532"})
	c.await(t, "ready", "")
	return c
}

// GivenCluster returns the cluster of the test that started this process, if there is one.
func GivenCluster() *Cluster {
	if dir := os.Getenv(clusterVariable); dir != "" {
		return &Cluster{Dir: dir}
	}
	return nil
}

// Variable hands the cluster to another test process.
func (c *Cluster) Variable() string { return clusterVariable + "=" + c.Dir }

func (c *Cluster) configure(t testing.TB) {
	for _, name := range []string{"keeper.sh", "node.sh"} {
		script, err := clusterScripts.ReadFile("cluster/" + name)
		Must(t, err)
		WriteFile(t, filepath.Join(c.Dir, name), string(script))
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	Must(t, err)
	WriteFile(t, c.Dir+"/accounts.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
	token := rand.Text()
	WriteFile(t, c.Dir+"/tokens.csv", token+",admin,admin,system:masters\n")
	WriteFile(t, c.Dir+"/kubeconfig", c.Kubeconfig(token))
}

// Kubeconfig is the text of one, whose only context is named test.
func (c *Cluster) Kubeconfig(token string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %s/apiserver.crt}}]
users: [{name: test, user: {token: %s}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
`, NodeAddr, c.Dir, token)
}

func (c *Cluster) await(t testing.TB, file, text string) {
	t.Helper()
	for deadline := time.Now().Add(4 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if data, err := os.ReadFile(filepath.Join(c.Dir, file)); err == nil && strings.Contains(string(data), text) {
			return
		}
		if pid, err := os.ReadFile(c.Dir + "/pid"); err == nil && unix.Access("/proc/"+strings.TrimSpace(string(pid)), unix.F_OK) != nil {
			break
		}
	}
	logs, _ := filepath.Glob(c.Dir + "/*.log")
	ends, _ := exec.Command("tail", append([]string{"-n", "8"}, logs...)...).Output()
	_ = c.stop()
	t.Fatalf("the cluster doesn't start:\n%s", ends)
}

// stop does to the keeper just what this process's death would.
func (c *Cluster) stop() error {
	groups, _ := os.ReadFile(c.Dir + "/cgroups")
	c.leash.Close()
	_ = c.keeper.Wait()
	for _, path := range append(strings.Fields(string(groups)), c.Dir) {
		if _, err := os.Stat(path); err == nil {
			return fmt.Errorf("the cluster left %s behind", path)
		}
	}
	return nil
}

func (c *Cluster) namespace(t testing.TB, kind string) string {
	pid, err := os.ReadFile(c.Dir + "/pid")
	Must(t, err)
	return fmt.Sprintf("/proc/%s/ns/%s", strings.TrimSpace(string(pid)), kind)
}

// OnNode runs a function in the node's network. Sockets that it opens stay there.
func (c *Cluster) OnNode(t testing.TB, do func() error) error {
	namespace, err := os.Open(c.namespace(t, "net"))
	if err != nil {
		return err
	}
	defer namespace.Close()
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked: the thread is not fit for other use
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = do()
		}
		result <- err
	}()
	return <-result
}

func (c *Cluster) env() []string {
	return []string{"PATH=" + c.Dir + "/bin:" + os.Getenv("PATH"), "KUBECONFIG=" + c.Dir + "/kubeconfig", "KUBECACHEDIR=" + c.Dir + "/cache"}
}

// Use points a user's Bulkhead at the cluster, as its administrator.
func (c *Cluster) Use(u *User) {
	u.Env = slices.DeleteFunc(u.Env, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") })
	u.Env = slices.Concat(u.Env, c.env(), []string{"BULKHEAD_GUEST_IMAGE=" + GuestImage})
}

// PodFlags run a command in PodImage, behind the init-container fence.
func PodFlags() []string {
	return []string{"--isolation=kubernetes", "--image=" + PodImage, "--kubernetes=namespace=" + UnpluggedNamespace, "--kubernetes=fence=init-container"}
}

// Command prepares a call of kubectl.
func (c *Cluster) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(c.Dir+"/bin/kubectl", args...)
	cmd.Env = append(c.env(), "HOME="+c.Dir)
	return cmd
}

// Run makes a call that must succeed, and returns its output.
func (c *Cluster) Run(t testing.TB, args ...string) string {
	t.Helper()
	return strings.TrimSpace(Finish(t, c.Command(args...)).Want(t, 0).Stdout)
}

// Apply applies objects, written in YAML.
func (c *Cluster) Apply(t testing.TB, objects string) {
	t.Helper()
	cmd := c.Command("apply", "--validate=false", "--server-side", "--filename=-")
	cmd.Stdin = strings.NewReader(objects)
	Finish(t, cmd).Want(t, 0)
}
