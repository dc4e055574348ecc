//go:build full

package filter

import (
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// space is a new network namespace, and a thread that lives in it.
type space struct {
	t    *testing.T
	file *os.File
	jobs chan func()
}

func newSpace(t *testing.T) *space {
	s := &space{t: t, jobs: make(chan func())}
	t.Cleanup(func() { close(s.jobs) })
	go func() {
		runtime.LockOSThread() // never unlocked: the thread is not fit for other use
		for job := range s.jobs {
			job()
		}
	}()
	s.must(func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNET); err == nil {
			s.file, err = os.Open("/proc/thread-self/ns/net")
		}
		return err
	})
	t.Cleanup(func() { s.file.Close() })
	return s
}

func (s *space) do(job func() error) error {
	result := make(chan error)
	s.jobs <- func() { result <- job() }
	return <-result
}

func (s *space) must(job func() error) {
	s.t.Helper()
	must(s.t, s.do(job))
}

func (s *space) assign(name string, prefixes ...string) {
	s.must(func() error {
		link, err := netlink.LinkByName(name)
		if err != nil {
			return err
		}
		for _, prefix := range prefixes {
			a, _ := netlink.ParseAddr(prefix)
			a.Flags = unix.IFA_F_NODAD
			err = errors.Join(err, netlink.AddrAdd(link, a))
		}
		return errors.Join(err, netlink.LinkSetUp(link))
	})
}

func (s *space) join(name string, other *space, otherName string) {
	s.must(func() error {
		return netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: name, TxQLen: -1}, PeerName: otherName, PeerNamespace: netlink.NsFd(other.file.Fd())})
	})
}

func (s *space) route(via ...string) {
	for _, gateway := range via {
		s.must(func() error { return netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP(gateway)}) })
	}
}

// echo serves TCP and UDP, and counts the datagrams that arrive.
func (s *space) echo(address string, arrived *atomic.Int32) {
	s.must(func() error {
		stream, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		packets, err := net.ListenPacket("udp", address)
		if err != nil {
			return err
		}
		s.t.Cleanup(func() { _, _ = stream.Close(), packets.Close() })
		go func() {
			for conn, err := stream.Accept(); err == nil; conn, err = stream.Accept() {
				go func() { _, _ = io.Copy(conn, conn) }()
			}
		}()
		go func() {
			buf := make([]byte, 1<<16)
			for n, from, err := packets.ReadFrom(buf); err == nil; n, from, err = packets.ReadFrom(buf) {
				arrived.Add(1)
				_, _ = packets.WriteTo(buf[:n], from)
			}
		}()
		return nil
	})
}

// lab is a box behind a host that routes to a third namespace, and no further.
type lab struct {
	*testing.T
	box, host, far *space
	filter         *Filter
	policy         atomic.Pointer[rule.Policy]
	arrived        atomic.Int32

	mu      sync.Mutex
	dropped []rule.Verdict
}

func newLab(t *testing.T, allow ...string) *lab {
	needFilter(t)
	l := &lab{T: t, box: newSpace(t), host: newSpace(t), far: newSpace(t)}
	l.host.join("down", l.box, "eth0")
	l.host.join("up", l.far, "eth0")
	l.host.must(func() error {
		return errors.Join(os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0), os.WriteFile("/proc/sys/net/ipv6/conf/all/forwarding", []byte("1"), 0),
			os.WriteFile("/proc/sys/net/ipv6/conf/down/accept_dad", []byte("0"), 0), os.WriteFile("/proc/sys/net/ipv6/conf/up/accept_dad", []byte("0"), 0))
	})
	l.host.assign("down", "172.30.0.1/24", "fd00:30::1/64")
	l.host.assign("up", "203.0.113.1/24", "10.99.0.1/24", "2001:db8::1/64", "fd00:99::1/64")
	l.box.assign("eth0", "172.30.0.2/24", "fd00:30::2/64")
	l.far.assign("eth0", "203.0.113.7/24", "10.99.0.7/24", "2001:db8::7/64", "fd00:99::7/64")
	l.box.route("172.30.0.1", "fd00:30::1")
	l.far.route("203.0.113.1", "2001:db8::1")
	for _, host := range []string{"203.0.113.7", "10.99.0.7", "[2001:db8::7]", "[fd00:99::7]"} {
		l.far.echo(host+":7", &l.arrived)
		l.far.echo(host+":8", &l.arrived)
	}
	l.host.echo("203.0.113.1:7", &l.arrived)
	l.policy.Store(policyOf(t, allow, nil))
	l.host.must(func() (err error) {
		l.filter, err = Attach(l.box.file, Config{
			Policy: l.policy.Load, Dirs: dirs.Dirs{State: t.TempDir()}, Overflow: func(int) {}, Failed: func(err error) { t.Error(err) },
			Dropped: func(v rule.Verdict) {
				l.mu.Lock()
				defer l.mu.Unlock()
				l.dropped = append(l.dropped, v)
			},
		})
		return err
	})
	t.Cleanup(func() {
		if !l.filter.isClosed() {
			l.filter.Close()
		}
	})
	return l
}

func (l *lab) dial(network, address string) (conn net.Conn, err error) {
	err = l.box.do(func() error {
		conn, err = net.DialTimeout(network, address, 20*time.Second)
		return err
	})
	if err == nil {
		l.Cleanup(func() { conn.Close() })
		err = conn.SetDeadline(time.Now().Add(20 * time.Second))
	}
	return conn, err
}

func exchange(conn net.Conn) error {
	if _, err := conn.Write([]byte("x")); err != nil {
		return err
	}
	_, err := conn.Read(make([]byte, 1))
	return err
}

func (l *lab) reaches(addresses ...string) {
	l.Helper()
	for _, address := range addresses {
		for _, network := range []string{"tcp", "udp"} {
			conn, err := l.dial(network, address)
			must(l, err)
			must(l, exchange(conn))
		}
	}
}

// refuses shows that a datagram didn't arrive by one that is sent after it, and does.
func (l *lab) refuses(addresses ...string) {
	l.Helper()
	for _, address := range addresses {
		before := l.arrived.Load()
		conn, err := l.dial("udp", address)
		must(l, err)
		_, err = conn.Write([]byte("x"))
		must(l, err)
		if _, err := l.dial("tcp", address); !errors.Is(err, unix.ECONNREFUSED) {
			l.Errorf("TCP to %s: %v", address, err)
		}
		if l.reaches("203.0.113.7:7"); l.arrived.Load() != before+1 {
			l.Errorf("a datagram reached %s", address)
		}
	}
}

func (l *lab) reported(target, code string) {
	l.Helper()
	testbed.Eventually(l, "the drop for "+target+" is reported", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return slices.ContainsFunc(l.dropped, func(v rule.Verdict) bool { return v.Target == target && v.Code == code })
	})
}

func TestLiveTraffic(t *testing.T) {
	l := newLab(t, "10.99.0.7:7", "[fd00:99::7]:7")
	l.reaches("203.0.113.7:7", "[2001:db8::7]:7", "10.99.0.7:7", "[fd00:99::7]:7")
	closed := []string{"10.99.0.7:8", "[fd00:99::7]:8", "203.0.113.1:7"}
	l.refuses(closed...)
	for _, target := range closed {
		l.reported(target, rule.CodeInward)
	}

	held, err := l.dial("tcp", "10.99.0.7:7")
	must(t, err)
	l.policy.Store(policyOf(t, closed, nil))
	must(t, l.filter.Update())
	l.reaches(closed...)
	l.refuses("10.99.0.7:7", "[fd00:99::7]:7")
	if err := exchange(held); !errors.Is(err, unix.ECONNRESET) {
		t.Errorf("a connection that the edit no longer allows: %v", err)
	}
}

func TestFilterFollowsTheMachine(t *testing.T) {
	l := newLab(t, "203.0.113.1")
	closed := func(address string) func() bool {
		return func() bool {
			_, err := l.dial("tcp", address)
			return errors.Is(err, unix.ECONNREFUSED)
		}
	}
	l.host.assign("up", "203.0.113.2/24")
	l.host.echo("203.0.113.2:7", &l.arrived)
	testbed.Eventually(t, "the host's new address is closed", closed("203.0.113.2:7"))

	l.host.must(func() error {
		own, err := listeners.Listen(l.filter.config.Dirs, "203.0.113.1:9")
		if err == nil {
			t.Cleanup(func() { own.Close() })
		}
		return err
	})
	testbed.Eventually(t, "Bulkhead's new listener is closed", closed("203.0.113.1:9"))
	l.reported("203.0.113.1:9", rule.CodeOwnListener)
	l.reaches("203.0.113.1:7")
}

func TestFilterOutlivesItsProcess(t *testing.T) {
	l := newLab(t, "10.99.0.7:7")
	l.filter.Close()
	l.reaches("10.99.0.7:7")
	l.refuses("10.99.0.7:8")
}

func TestLiveFragmentsTagsAndBroadcasts(t *testing.T) {
	l := newLab(t)
	for address, size := range map[string]int{"203.0.113.7:7": 3000, "203.0.113.255:7": 1} {
		conn, err := l.dial("udp", address)
		must(t, err)
		_, err = conn.Write(make([]byte, size))
		must(t, err)
	}
	l.box.must(func() error {
		link, err := net.InterfaceByName("eth0")
		if err != nil {
			return err
		}
		fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		tagged := ethernet(unix.ETH_P_8021Q, append([]byte{0, 0}, udp(target("203.0.113.7:7"))[12:]...))
		return unix.Sendto(fd, tagged, 0, &unix.SockaddrLinklayer{Ifindex: link.Index})
	})
	l.reported("203.0.113.7", CodeUnfiltered)
	l.reported("a frame", CodeUnfiltered)
	l.reported("203.0.113.255:7", rule.CodeInward)
	if l.reaches("203.0.113.7:7"); l.arrived.Load() != 1 {
		t.Errorf("%d datagrams arrived", l.arrived.Load())
	}
}

func TestEveryWayOutMustEndHere(t *testing.T) {
	needFilter(t)
	box, host, other := newSpace(t), newSpace(t), newSpace(t)
	find := func() error {
		handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
		if err != nil {
			return err
		}
		defer handle.Close()
		_, err = hostEnds(handle, box.file)
		return err
	}
	if host.do(find) == nil {
		t.Error("a namespace with no link was taken")
	}
	host.join("down", box, "eth0")
	host.must(find)
	other.join("down", box, "eth1")
	if host.do(find) == nil {
		t.Error("a link that ends elsewhere was overlooked")
	}
}
