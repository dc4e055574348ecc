package channel

import (
	"errors"
	"net/netip"
)

// ParseAddress reads an address that a guest gave. A zone could carry any text to the person.
func ParseAddress(s string) (netip.AddrPort, error) {
	at, err := netip.ParseAddrPort(s)
	if err != nil || at.Addr().Zone() != "" || at.Port() == 0 {
		return netip.AddrPort{}, errors.New("not an address and a port")
	}
	return at, nil
}
