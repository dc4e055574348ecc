package testbed

import (
	"bytes"
	"errors"
	"flag"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func rerun(t *testing.T) {
	t.Helper()
	var pattern, packages []string
	for part := range strings.SplitSeq(t.Name(), "/") {
		pattern = append(pattern, "^"+regexp.QuoteMeta(part)+"$")
	}
	for pkg := range built.Range {
		packages = append(packages, pkg.(string))
	}
	cmd := exec.Command("/proc/self/exe", "-test.run="+strings.Join(pattern, "/"), "-test.v", "-test.timeout=10m")
	if f := flag.Lookup("test.gocoverdir"); f != nil && f.Value.String() != "" {
		cmd.Args = append(cmd.Args, "-test.gocoverdir="+f.Value.String())
	}
	cmd.Dir = startDir
	cmd.Env = slices.DeleteFunc(slices.Clone(startEnv), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return strings.HasSuffix(name, "_PROXY") || name == "NODE_EXTRA_CA_CERTS"
	})
	cmd.Env = append(cmd.Env, isolatedVariable+"="+t.Name(), builtVariable+"="+strings.Join(packages, " "))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if env := enginesEnv(); env != nil { // Podman needs the real root
		cmd.Env = append(cmd.Env, env...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET, Unshareflags: unix.CLONE_NEWNS}
	}
	out, err := cmd.CombinedOutput()
	switch _, exited := errors.AsType[*exec.ExitError](err); {
	case exited:
		t.Fatalf("in its own network: %v\n%s", err, out)
	case err != nil:
		Missing(t, "user namespaces are not to be had: %v", err)
	case !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")):
		Missing(t, "it didn't run in its own network:\n%s", out)
	case testing.Verbose():
		t.Logf("in its own network:\n%s", out)
	}
}

// connect links the test's namespace to a second one, for the test hosts.
// Neither has a default route. Once it returns, no link or address changes by
// itself: Chromium would take that for a new network, and drop its requests.
func (n *Net) connect() {
	t := n.t
	if links, err := net.Interfaces(); err != nil || slices.ContainsFunc(links, func(l net.Interface) bool { return l.Flags&net.FlagUp != 0 }) {
		t.Fatalf("this is not a fresh network namespace: %v %v", links, err)
	}
	jobs, results := make(chan func() error), make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked: the thread is not fit for other use
		for job := range jobs {
			results <- job()
		}
	}()
	far := func(job func() error) error {
		jobs <- job
		return <-results
	}
	var thread int
	Must(t, far(func() error {
		thread = unix.Gettid()
		return unix.Unshare(unix.CLONE_NEWNET)
	}))
	if err := netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "near", MTU: 1500, TxQLen: -1}, PeerName: "far", PeerNamespace: netlink.NsPid(thread)}); err != nil {
		Missing(t, "can't make a veth pair: %v", err)
	}
	// Without IPv6 these fail, and there is nothing to prevent.
	_, _ = generateNoAddress("near"), far(func() error { return generateNoAddress("far") })
	Must(t, far(func() error { return errors.Join(assign("lo", ""), assign("far", "192.0.2.2/24")) }))
	Must(t, errors.Join(assign("lo", ""), assign("near", OwnAddr+"/24"), route("203.0.113.0/24", "192.0.2.2"), route("10.99.0.0/24", "192.0.2.2")))
	// Neighbour discovery needs the link-local addresses.
	n.IPv6 = errors.Join(far(func() error { return errors.Join(assign("far", "fe80::2/64"), assign("far", "2001:db8:ffff::2/64")) }),
		assign("near", "fe80::1/64"), assign("near", "2001:db8:ffff::1/64"), route("2001:db8::/64", "2001:db8:ffff::2")) == nil
	Eventually(t, "the link has settled", func() bool { return settled("near") == nil && far(func() error { return settled("far") }) == nil })
	n.far = func(addr netip.Addr, do func() error) error {
		return far(func() error {
			if err := assign("lo", netip.PrefixFrom(addr, addr.BitLen()).String()); err != nil {
				return err
			}
			return do()
		})
	}
}

// generateNoAddress keeps the kernel from giving a link an address that is ready only a second or two later.
func generateNoAddress(name string) error {
	const none = 1 // IN6_ADDR_GEN_MODE_NONE
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	return netlink.LinkSetIP6AddrGenMode(link, none)
}

// settled fails while the kernel has yet to see the link's carrier, or to accept one of its addresses.
func settled(name string) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	addrs, err := netlink.AddrList(link, netlink.FAMILY_ALL)
	if link.Attrs().OperState != netlink.OperUp || slices.ContainsFunc(addrs, func(a netlink.Addr) bool { return a.Flags&unix.IFA_F_TENTATIVE != 0 }) {
		return errors.New("not yet")
	}
	return err
}

// assign brings a link up, and gives it an address unless that is empty.
func assign(name, prefix string) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	if err := netlink.LinkSetUp(link); err != nil || prefix == "" {
		return err
	}
	addr, err := netlink.ParseAddr(prefix)
	if err != nil {
		return err
	}
	addr.Flags = unix.IFA_F_NODAD
	return netlink.AddrReplace(link, addr)
}

func route(prefix, via string) error {
	_, dst, err := net.ParseCIDR(prefix)
	if err != nil {
		return err
	}
	return netlink.RouteAdd(&netlink.Route{Dst: dst, Gw: net.ParseIP(via)})
}

// cover lays a file over path, in this mount namespace alone.
func cover(path, with string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	return unix.Mount(with, path, "", unix.MS_BIND, "")
}
