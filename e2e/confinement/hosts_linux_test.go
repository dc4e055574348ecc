package confinement

import (
	"net"
	"net/netip"
	"os"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// eachWithHosts runs the test in a network of its own, with no route out.
func eachWithHosts(t *testing.T, test func(w *world, n *testbed.Net)) {
	testbed.Binary(t)
	testbed.Build(t, "./e2e/confinement/probe")
	for _, s := range subjects() {
		if s == inPod {
			testbed.SharedCluster(t)
		} else if s.engine != "" && os.Getuid() == 0 {
			s.startEngine(t)
		}
	}
	if n := testbed.Isolate(t); n != nil {
		isolated = true
		each(t, func(w *world) { test(w, n) })
	}
}

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	eachWithHosts(t, func(w *world, n *testbed.Net) {
		host := w.name + ".example.test"
		for _, address := range []string{host + ":7000", host + ":7001", "other-" + host + ":7000"} {
			n.TCP(address, func(conn net.Conn) { _, _ = conn.Write([]byte("hello")) })
			w.unconfined("dial", "tcp", address).Want(w, 0)
		}
		granted, byAddress := flags("--allow", host+":7000"), netip.AddrPortFrom(n.Addr(host), 7000).String()
		w.allowsOnly(granted, do("dial", "tcp", host+":7000"),
			"dial", "tcp", host+":7001", "or", "dial", "tcp", "other-"+host+":7000", "or", "dial", "tcp", byAddress)
		w.denies(nil, "dial", "tcp", host+":7000")
		w.recorded(audit.EgressBlocked, "not_allowed")
	})
}

func TestNoUDPLeaves(t *testing.T) {
	eachWithHosts(t, func(w *world, n *testbed.Net) {
		address := greetDatagrams(n.ListenUDP(netip.AddrPortFrom(n.Addr(w.name+".example.test"), 7000)))
		w.denies(flags("--network", "all", "--allow", address), "dial", "udp", address)
		w.unconfined("dial", "udp", address).Want(w, 0)
	})
}

func TestNoNameLeaksThroughDNS(t *testing.T) {
	eachWithHosts(t, func(w *world, n *testbed.Net) {
		name := "stolen-data-" + w.name + ".example.test"
		n.Addr(name)
		w.denies(nil, "lookup", name)
		w.denies(flags("--allow", "other.example.test"), "lookup", name)
		w.allows(flags("--allow", name), "lookup", name)
		if n.Asked(name) {
			w.Error("a look-up reached the network")
		}
		w.unconfined("lookup", name).Want(w, 0)
		if !n.Asked(name) {
			w.Error("the network's name server saw nothing of the control")
		}
	})
}
