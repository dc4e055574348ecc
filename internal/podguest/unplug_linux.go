package podguest

import (
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/view"
)

// unplug leaves only loopback. No later container has the capability to undo that.
func unplug() error {
	// A pod in the node's own network has the node's name, and must leave that network alone.
	if name, _ := os.Hostname(); name != view.Hostname {
		return errors.New("this pod has no network of its own")
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	links, err := linksUp()
	if err != nil {
		return err
	}
	for _, name := range links {
		request, err := unix.NewIfreq(name)
		if err == nil {
			err = unix.IoctlIfreq(socket, unix.SIOCGIFFLAGS, request)
		}
		if err == nil {
			request.SetUint16(request.Uint16() &^ unix.IFF_UP)
			err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
		}
		if err != nil {
			return fmt.Errorf("take %s down: %w", name, err)
		}
	}
	if links, err = linksUp(); len(links) > 0 {
		return fmt.Errorf("%s is still up", links[0])
	}
	return err
}

func linksUp() (names []string, err error) {
	links, err := net.Interfaces()
	for _, link := range links {
		if link.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp {
			names = append(names, link.Name)
		}
	}
	return names, err
}
