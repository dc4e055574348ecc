package stdioguest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/seccomp"
)

// Where the kernel tells the guest of each connect, any port and any address
// can be led to the gateway. This only widens what reaches the gateway's
// checks: a server that fools it is left with loopback.

func (n *network) capture(listener seccomp.Listener) {
	for {
		call, err := listener.Next()
		if err != nil {
			return
		}
		dst, family := destination(call)
		switch {
		case !dst.IsValid():
		case channel.Outside(dst.Addr()) != dst.Addr():
			if dst.Port() != 53 {
				n.listenForName(dst.String())
			}
		case dst.Addr().IsLoopback():
			if dst.Addr().Is4() && vacant(dst) {
				go func() {
					n.refusals.Report(dst, n.session.Control.Send)
					listener.Continue(call)
				}()
				continue
			}
		case !dst.Addr().IsUnspecified() && n.divert(listener, call, family, dst) == nil:
			listener.Answer(call, 0)
			continue
		}
		listener.Continue(call)
	}
}

// destination is invalid unless the call is for TCP.
func destination(call *seccomp.Notification) (dst netip.AddrPort, family int) {
	protocol := make([]byte, 16)
	size, err := unix.Getxattr(fmt.Sprintf("/proc/%d/fd/%d", call.TID, int32(call.Args[0])), "system.sockprotoname", protocol)
	if err != nil || !strings.HasPrefix(string(protocol[:size]), "TCP") {
		return dst, 0
	}
	memory, err := unix.Open(fmt.Sprintf("/proc/%d/mem", call.TID), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return dst, 0
	}
	defer unix.Close(memory)
	raw := make([]byte, unix.SizeofSockaddrInet6)
	size, _ = unix.Pread(memory, raw, int64(call.Args[1]))
	size = min(size, int(int32(call.Args[2])))
	family, port := int(binary.NativeEndian.Uint16(raw)), binary.BigEndian.Uint16(raw[2:])
	switch {
	case port == 0:
	case family == unix.AF_INET && size >= 8:
		dst = netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	case family == unix.AF_INET6 && size >= 24:
		dst = netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port)
	}
	return dst, family
}

// vacant reports whether nothing listens at dst.
func vacant(dst netip.AddrPort) bool {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	return unix.Bind(fd, &unix.SockaddrInet4{Addr: dst.Addr().As4(), Port: int(dst.Port())}) == nil
}

// divert gives the caller, in place of its socket, one that is connected to the guest.
func (n *network) divert(listener seccomp.Listener, call *seccomp.Notification, family int, dst netip.AddrPort) error {
	theirs := int(int32(call.Args[0]))
	info, err := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", call.TID, theirs))
	if err != nil {
		return err
	}
	var position, flags int
	if _, err := fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &flags); err != nil {
		return err
	}
	socket, conn, err := connectedPair(family)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	_ = unix.SetsockoptInt(socket, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) // the old socket's options are lost
	if err = unix.SetNonblock(socket, flags&unix.O_NONBLOCK != 0); err == nil {
		err = listener.Replace(call, theirs, socket, flags&unix.O_CLOEXEC)
	}
	if err != nil {
		conn.Close()
		return err
	}
	n.carry(conn, dst)
	return nil
}

func connectedPair(family int) (socket int, conn *net.TCPConn, err error) {
	door, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return -1, nil, err
	}
	defer door.Close()
	at := door.Addr().(*net.TCPAddr)
	var address unix.Sockaddr = &unix.SockaddrInet4{Addr: [4]byte(at.IP.To4()), Port: at.Port}
	if family == unix.AF_INET6 {
		address = &unix.SockaddrInet6{Addr: [16]byte(at.IP.To16()), Port: at.Port}
	}
	if socket, err = unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0); err != nil {
		return -1, nil, err
	}
	if err = unix.Connect(socket, address); err == nil || errors.Is(err, unix.EINPROGRESS) {
		conn, err = door.AcceptTCP()
	}
	if err != nil {
		unix.Close(socket)
	}
	return socket, conn, err
}
