package channel

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

// DialTimeout bounds a guest's connection to its own loopback, which waits only if the server's backlog is full.
const DialTimeout = 10 * time.Second

// DialOwn connects a guest to a port of its sandbox. A server on localhost may have bound either family.
func DialOwn(port int) (*net.TCPConn, error) {
	if port < 1 || port > 65535 {
		return nil, errors.New("not a port")
	}
	dialer := net.Dialer{Deadline: time.Now().Add(DialTimeout), KeepAlive: -1}
	conn, err := dialer.Dial("tcp4", netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port)).String())
	if err != nil {
		conn, err = dialer.Dial("tcp6", netip.AddrPortFrom(netip.IPv6Loopback(), uint16(port)).String())
	}
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}
