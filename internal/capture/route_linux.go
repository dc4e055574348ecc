package capture

import (
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

const loopbackIndex = 1

// route brings loopback up and makes every address local.
func route(socket *os.File, self netip.Addr) error {
	lo, address := native32(loopbackIndex), self.AsSlice()
	everything := func(family byte, extra []byte) message {
		return request(unix.RTM_NEWROUTE, unix.NLM_F_CREATE,
			[]byte{family, 0, 0, 0, unix.RT_TABLE_LOCAL, unix.RTPROT_STATIC, unix.RT_SCOPE_HOST, unix.RTN_LOCAL}, native32(0),
			attribute(unix.RTA_OIF, lo), extra)
	}
	err := exchange(socket,
		request(unix.RTM_NEWLINK, 0, make([]byte, 4), lo, native32(unix.IFF_UP), native32(unix.IFF_UP)),
		// With loopback addresses alone, getaddrinfo's AI_ADDRCONFIG finds no IPv4.
		request(unix.RTM_NEWADDR, unix.NLM_F_CREATE, []byte{unix.AF_INET, 32, 0, unix.RT_SCOPE_UNIVERSE}, lo, attribute(unix.IFA_LOCAL, address)),
		everything(unix.AF_INET, attribute(unix.RTA_PREFSRC, address)),
	)
	if err != nil {
		return fmt.Errorf("set up loopback: %w", err)
	}
	// Where IPv6 is off, its addresses stay unreachable.
	_ = exchange(socket, everything(unix.AF_INET6, nil))
	return nil
}
