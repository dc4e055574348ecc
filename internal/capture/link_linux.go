package capture

import (
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	// The indexes lie above those of the tunnels that a kernel may put in each namespace.
	nearIndex, farIndex = 100, 101
	// noIPv6MTU is below IPv6's least, so no link-local address turns up later,
	// which Chromium would take for a change of network and drop its requests.
	noIPv6MTU = 1200
	vethPeer  = 1 // VETH_INFO_PEER
)

// showLink makes a link that leads nowhere: a veth pair with both ends in the
// sandbox, and no route. Chromium counts itself offline without one.
func showLink(socket *os.File, self netip.Addr) error {
	link := func(index, flags uint32) []byte {
		return slices.Concat(make([]byte, 4), native32(index), native32(flags), native32(flags))
	}
	mtu := attribute(unix.IFLA_MTU, native32(noIPv6MTU))
	return exchange(socket,
		request(unix.RTM_NEWLINK, unix.NLM_F_CREATE|unix.NLM_F_EXCL, link(nearIndex, 0), mtu,
			attribute(unix.IFLA_LINKINFO, attribute(unix.IFLA_INFO_KIND, []byte("veth")),
				attribute(unix.IFLA_INFO_DATA, attribute(vethPeer, link(farIndex, 0), mtu)))),
		request(unix.RTM_NEWLINK, 0, link(farIndex, unix.IFF_UP)),
		request(unix.RTM_NEWLINK, 0, link(nearIndex, unix.IFF_UP)),
		request(unix.RTM_NEWADDR, unix.NLM_F_CREATE, []byte{unix.AF_INET, 32, 0, unix.RT_SCOPE_UNIVERSE}, native32(nearIndex), attribute(unix.IFA_LOCAL, self.AsSlice())),
	)
}
