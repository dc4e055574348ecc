package filter

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// hostEnds returns the host's end of each link that leads out of the
// namespace. It fails unless that is every way out.
func hostEnds(host *netlink.Handle, namespace *os.File) (ends []netlink.Link, err error) {
	inside, err := netlink.NewHandleAt(netns.NsHandle(namespace.Fd()), unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	defer inside.Close()
	links, err := inside.LinkList()
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		attrs := link.Attrs()
		if attrs.Flags&net.FlagLoopback != 0 || attrs.Flags&net.FlagUp == 0 && link.Type() != "veth" {
			continue // the kernel puts idle tunnel devices in every namespace
		}
		if link.Type() != "veth" {
			return nil, fmt.Errorf("its link %s is a %s, not a veth", attrs.Name, link.Type())
		}
		// An index means something in one namespace only, so the end must point back.
		end, err := host.LinkByIndex(attrs.ParentIndex)
		id, idErr := host.GetNetNsIdByFd(int(namespace.Fd()))
		if err != nil || idErr != nil || id < 0 || end.Type() != "veth" || end.Attrs().NetNsID != id || end.Attrs().ParentIndex != attrs.Index {
			return nil, fmt.Errorf("its link %s doesn't end in Bulkhead's network namespace", attrs.Name)
		}
		ends = append(ends, end)
	}
	if ends == nil {
		return nil, errors.New("it has no link")
	}
	return ends, nil
}

// attach puts the program, in place of any earlier one, on what arrives at the
// host's end: nothing inside the container can go round that or take it off.
// It fails with ENODEV if the link has gone, even if another now has its index.
func attach(host *netlink.Handle, end netlink.Link, program *ebpf.Program) error {
	index := end.Attrs().Index
	now, err := host.LinkByIndex(index)
	if _, gone := errors.AsType[netlink.LinkNotFoundError](err); gone || err == nil && (now.Type() != "veth" || now.Attrs().Name != end.Attrs().Name) {
		return unix.ENODEV
	} else if err != nil {
		return err
	}
	err = host.QdiscAdd(&netlink.Clsact{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Parent: netlink.HANDLE_CLSACT, Handle: netlink.MakeHandle(0xffff, 0)}})
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	return host.FilterReplace(&netlink.BpfFilter{
		FilterAttrs: netlink.FilterAttrs{LinkIndex: index, Parent: netlink.HANDLE_MIN_INGRESS, Handle: 1, Priority: 1, Protocol: unix.ETH_P_ALL},
		Fd:          program.FD(), Name: "bulkhead", DirectAction: true,
	})
}
