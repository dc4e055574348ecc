package manifest

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Published is a port of the host's loopback that leads to one of the sandbox's.
type Published struct{ Host, Inside uint16 }

// ParsePublished reads PORT, or HOST:INSIDE.
func ParsePublished(s string) (Published, error) {
	host, inside, two := strings.Cut(s, ":")
	if !two {
		inside = host
	}
	p := Published{parsePort(host), parsePort(inside)}
	if p.Host == 0 || p.Inside == 0 {
		return p, errors.New("takes a port from 1 to 65535, or this machine's and then the sandbox's, as in 8080:3000; the address is always 127.0.0.1")
	}
	return p, nil
}

func parsePort(s string) uint16 {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

// Address is where the host listens.
func (p Published) Address() string { return fmt.Sprint("127.0.0.1:", p.Host) }

func (p Published) String() string {
	return fmt.Sprintf("%s leads to its port %d", p.Address(), p.Inside)
}

// MarshalText writes HOST:INSIDE.
func (p Published) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d:%d", p.Host, p.Inside), nil
}

// UnmarshalText is ParsePublished.
func (p *Published) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePublished(string(text))
	return err
}

// ListenPort is the port in Listens, or zero if there is none.
func (m *Manifest) ListenPort() uint16 {
	if m.Listens == nil {
		return 0
	}
	u, err := url.Parse(m.Listens.URL)
	if err != nil {
		return 0
	}
	if u.Port() == "" {
		return 80
	}
	return parsePort(u.Port())
}

// InsidePorts lists the sandbox's ports that the gateway connects to.
func (m *Manifest) InsidePorts() (ports []uint16) {
	if m.Listens != nil {
		ports = append(ports, m.ListenPort())
	}
	for _, p := range m.Publish {
		ports = append(ports, p.Inside)
	}
	return ports
}
