package filter

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/fsnotify/fsnotify"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Survey describes this machine as a filter would find it.
func Survey(d dirs.Dirs) (rule.Machine, error) { return survey(&netlink.Handle{}, d) }

// survey counts broadcast and anycast addresses as the machine's own: TCP can't reach it there, but UDP can.
func survey(host *netlink.Handle, d dirs.Dirs) (m rule.Machine, err error) {
	add := func(ip net.IP) {
		addr, _ := netip.AddrFromSlice(ip)
		m.Own = append(m.Own, addr.Unmap())
	}
	addrs, err := host.AddrList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return m, err
	}
	for _, addr := range addrs {
		add(addr.IP)
	}
	local, err := host.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_LOCAL}, netlink.RT_FILTER_TABLE)
	if err != nil {
		return m, err
	}
	for _, route := range local {
		if route.Dst != nil && (route.Type == unix.RTN_BROADCAST || route.Type == unix.RTN_ANYCAST) {
			add(route.Dst.IP)
		}
	}
	slices.SortFunc(m.Own, netip.Addr.Compare)
	m.Listening, err = listeners.Ports(d)
	return m, err
}

// watch signals on changed when a survey may have a new result.
func watch(d dirs.Dirs, changed chan<- struct{}) (stop func(), err error) {
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	routes := os.NewFile(uintptr(fd), "netlink")
	files, err := fsnotify.NewWatcher()
	if err != nil {
		routes.Close()
		return nil, err
	}
	stop = func() { _, _ = routes.Close(), files.Close() }
	const groups = unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR | unix.RTMGRP_IPV4_ROUTE | unix.RTMGRP_IPV6_ROUTE
	dir := listeners.Folder(d)
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}), os.MkdirAll(dir, 0o700), files.Add(dir)); err != nil {
		stop()
		return nil, err
	}
	// Neither reads what happened, so an error for lost events is one more event.
	go func() {
		for buf := make([]byte, 1); ; signal() {
			if _, err := routes.Read(buf); errors.Is(err, os.ErrClosed) {
				return
			}
		}
	}()
	go func() {
		for open := true; open; signal() {
			select {
			case _, open = <-files.Events:
			case _, open = <-files.Errors:
			}
		}
	}()
	return stop, nil
}
