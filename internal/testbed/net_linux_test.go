package testbed

import (
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func TestAnIsolatedNetworkHasNothingPending(t *testing.T) {
	if Isolate(t) == nil {
		return
	}
	link, err := netlink.LinkByName("near")
	Must(t, err)
	if state := link.Attrs().OperState; state != netlink.OperUp {
		t.Errorf("the link is %v", state)
	}
	addrs, err := netlink.AddrList(link, netlink.FAMILY_V6)
	Must(t, err)
	for _, a := range addrs {
		if a.Flags&(unix.IFA_F_NODAD|unix.IFA_F_TENTATIVE) != unix.IFA_F_NODAD {
			t.Errorf("%v is the kernel's own, or still tentative: flags %#x", a, a.Flags)
		}
	}
}
