package capture

import (
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

// listenerPort is privileged, so no server could have wanted it.
const listenerPort = 1

// The places of the sockets that Open returns.
const (
	routeSocket = iota
	filterSocket
	listenerSocket
	dnsSocket
	socketCount
)

// Open makes the sockets, inside the namespace.
func Open(resolver netip.Addr) ([]int, error) {
	fds := make([]int, socketCount)
	var err error
	if fds[routeSocket], err = unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE); err != nil {
		return nil, fmt.Errorf("open a routing socket: %w", err)
	}
	if fds[filterSocket], err = unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_NETFILTER); err != nil {
		return nil, fmt.Errorf("open a netfilter socket: %w", err)
	}
	fds[listenerSocket], err = bind(unix.AF_INET6, unix.SOCK_STREAM, &unix.SockaddrInet6{Port: listenerPort})
	if err != nil { // the kernel may have no IPv6
		fds[listenerSocket], err = bind(unix.AF_INET, unix.SOCK_STREAM, &unix.SockaddrInet4{Port: listenerPort})
	}
	if err == nil {
		err = unix.Listen(fds[listenerSocket], unix.SOMAXCONN)
	}
	if err != nil {
		return nil, fmt.Errorf("listen: %w", err)
	}
	if fds[dnsSocket], err = bind(unix.AF_INET, unix.SOCK_DGRAM, &unix.SockaddrInet4{Addr: resolver.As4(), Port: 53}); err != nil {
		return nil, fmt.Errorf("listen for DNS: %w", err)
	}
	return fds, nil
}

// bind makes a socket that may take any address as its own.
func bind(family, kind int, addr unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	if err = unix.SetsockoptInt(fd, unix.SOL_IP, unix.IP_TRANSPARENT, 1); err == nil {
		err = unix.Bind(fd, addr)
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, err
}
