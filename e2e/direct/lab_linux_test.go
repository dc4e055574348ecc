//go:build full

package direct

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestMain(m *testing.M) {
	m.Run()
	testbed.StopEngines()
}

// The host is dockerd's network namespace, where Podman and Bulkhead run too.
// Its one link leads to a namespace with an outside and an inward test host.
const (
	own, outside, inward = "203.0.113.1", "203.0.113.7", "10.99.0.7"
	hosts                = "127.0.0.1 localhost\n" + outside + " out.example.test\n" + inward + " in.example.test\n"
)

var lab struct {
	sync.Once
	host    netns.NsHandle
	ready   bool
	arrived sync.Map // the addresses that datagrams were sent to
}

// within runs job on a thread that ends with it, in a namespace that enter chooses.
func within(enter, job func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := enter()
		if err == nil {
			err = job()
		}
		result <- err
	}()
	return <-result
}

func onHost(job func() error) error {
	return within(func() error { return netns.Set(lab.host) }, job)
}

func assign(name string, prefixes ...string) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	for _, prefix := range prefixes {
		addr, _ := netlink.ParseAddr(prefix)
		err = errors.Join(err, netlink.AddrAdd(link, addr))
	}
	return errors.Join(err, netlink.LinkSetUp(link))
}

func echo(addresses ...string) error {
	for _, address := range addresses {
		stream, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		packets, err := net.ListenPacket("udp", address)
		if err != nil {
			return err
		}
		go func() {
			for conn, err := stream.Accept(); err == nil; conn, err = stream.Accept() {
				go func() { _, _ = io.Copy(conn, conn) }()
			}
		}()
		go func() {
			buf := make([]byte, 100)
			for n, from, err := packets.ReadFrom(buf); err == nil; n, from, err = packets.ReadFrom(buf) {
				lab.arrived.Store(address, true)
				_, _ = packets.WriteTo(buf[:n], from)
			}
		}()
	}
	return nil
}

func buildLab(docker *testbed.Engine) (err error) {
	if lab.host, err = netns.GetFromPid(docker.Daemon.Pid); err != nil {
		return err
	}
	if here, err := netns.Get(); err != nil || here.Equal(lab.host) {
		return errors.Join(errors.New("dockerd has no namespace of its own"), err)
	}
	err = within(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() error {
		return errors.Join(
			netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "far", TxQLen: -1}, PeerName: "near", PeerNamespace: netlink.NsFd(lab.host)}),
			assign("far", outside+"/24", inward+"/24"), netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP(own)}),
			echo(outside+":7", outside+":8", inward+":7", inward+":8"))
	})
	return errors.Join(err, onHost(func() error {
		return errors.Join(assign("lo"), assign("near", own+"/24", "10.99.0.1/24"),
			os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0), echo(own+":7", own+":8", "127.0.0.1:7"))
	}))
}

// podmanNetwork is its default network without the firewall, and with its state in dir.
const podmanNetwork = `{"cniVersion": "0.4.0", "name": "podman", "plugins": [{"type": "bridge", "bridge": "podman0", "isGateway": true,
	"ipam": {"type": "host-local", "dataDir": %q, "routes": [{"dst": "0.0.0.0/0"}], "ranges": [[{"subnet": "10.88.0.0/16", "gateway": "10.88.0.1"}]]}}]}`

type user struct {
	*testing.T
	*testbed.User
	engine            *testbed.Engine
	isolation, dialer string
}

func each(t *testing.T, test func(u *user), only ...string) {
	t.Parallel()
	docker, podman := testbed.SharedEngine(t, "docker"), testbed.SharedEngine(t, "podman")
	lab.Do(func() {
		testbed.Must(t, buildLab(docker))
		i := slices.IndexFunc(podman.Env, func(pair string) bool { return strings.HasPrefix(pair, "CONTAINERS_CONF=") })
		dir := filepath.Dir(strings.TrimPrefix(podman.Env[i], "CONTAINERS_CONF="))
		testbed.WriteFile(t, dir+"/networks/podman.conflist", fmt.Sprintf(podmanNetwork, dir+"/addresses"))
		lab.ready = true
	})
	if !lab.ready {
		t.Fatal("the test hosts could not be made")
	}
	for _, e := range []*testbed.Engine{docker, podman} {
		for _, isolation := range []string{"container", "gvisor"} {
			if name := e.Name + "-" + isolation; only == nil || slices.Contains(only, name) {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					u := &user{t, testbed.NewUser(t), e, isolation, testbed.Build(t, "./e2e/direct/dialer")}
					e.Need(t, testbed.BusyBoxImage)
					e.Use(u.User)
					test(u)
				})
			}
		}
	}
}

// command runs Bulkhead on the host, where only the test's names resolve.
func (u *user) command(args ...string) *exec.Cmd {
	const script = `mount --bind "$1" /etc/hosts && mount --bind /dev/null /etc/resolv.conf && shift && exec "$@"`
	cmd := u.Command(args...)
	cmd.Args = append([]string{"nsenter", fmt.Sprintf("--net=/proc/%d/fd/%d", os.Getpid(), lab.host), "unshare", "--mount", "--propagation=slave",
		"sh", "-c", script, "sh", testbed.WriteFile(u, filepath.Join(u.TempDir(), "hosts"), hosts)}, cmd.Args...)
	cmd.Path = testbed.Tool(u, "nsenter")
	return cmd
}

func (u *user) args(verb string, grants []string, targets ...string) []string {
	return slices.Concat([]string{verb, "--isolation", u.isolation, "--image", testbed.BusyBoxImage, "--network", "direct"}, grants, []string{"--", u.dialer}, targets)
}

func (u *user) run(verb string, grants []string, targets ...string) testbed.Result {
	u.Helper()
	return testbed.Finish(u, u.command(u.args(verb, grants, targets...)...))
}
