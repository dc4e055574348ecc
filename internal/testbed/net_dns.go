package testbed

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	dns "golang.org/x/net/dns/dnsmessage"
)

type records struct {
	addrs []netip.Addr
	other map[dns.Type]dns.ResourceBody
}

// at must be called with n.mu held.
func (n *Net) at(name string) *records {
	if n.zone[name] == nil {
		n.zone[name] = &records{other: map[dns.Type]dns.ResourceBody{}}
	}
	return n.zone[name]
}

// Name makes a name resolve to these addresses from now on.
func (n *Net) Name(name string, addrs ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.at(name).addrs = nil
	for _, addr := range addrs {
		n.at(name).addrs = append(n.at(name).addrs, netip.MustParseAddr(addr))
	}
}

// Addr returns a name's first address, and gives it an outside one if it has none.
func (n *Net) Addr(name string) netip.Addr {
	if name == "localhost" {
		return netip.MustParseAddr("127.0.0.1")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	r := n.at(name)
	if len(r.addrs) == 0 {
		n.last = n.last.Next()
		r.addrs = []netip.Addr{n.last}
	}
	return r.addrs[0]
}

// SRV gives a name that record.
func (n *Net) SRV(name, target string, port uint16) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.at(name).other[dns.TypeSRV] = &dns.SRVResource{Target: dns.MustNewName(target + "."), Port: port}
}

// TXT gives a name that record.
func (n *Net) TXT(name string, pieces ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.at(name).other[dns.TypeTXT] = &dns.TXTResource{TXT: pieces}
}

// Asked reports whether the network's DNS server has had a query for a name that holds text.
func (n *Net) Asked(text string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.ContainsFunc(n.queries, func(name string) bool { return strings.Contains(name, text) })
}

// ListenUDP opens a port on a test host.
func (n *Net) ListenUDP(at netip.AddrPort) net.PacketConn {
	var conn net.PacketConn
	Must(n.t, n.far(at.Addr(), func() (err error) {
		conn, err = net.ListenPacket("udp", at.String())
		return err
	}))
	n.t.Cleanup(func() { conn.Close() })
	return conn
}

func (n *Net) serveDNS(addr netip.Addr) {
	conn := n.ListenUDP(netip.AddrPortFrom(addr, 53))
	go func() {
		for buf := make([]byte, 1500); ; {
			size, from, err := conn.ReadFrom(buf)
			if err != nil {
				return
			}
			var query dns.Message
			if query.Unpack(buf[:size]) != nil || len(query.Questions) != 1 {
				continue
			}
			if reply, err := n.reply(query).Pack(); err == nil {
				_, _ = conn.WriteTo(reply, from)
			}
		}
	}()
}

func (n *Net) reply(query dns.Message) *dns.Message {
	q := query.Questions[0]
	name := strings.ToLower(strings.TrimSuffix(q.Name.String(), "."))
	m := &dns.Message{Header: dns.Header{ID: query.ID, Response: true, Authoritative: true, RecursionAvailable: true}, Questions: query.Questions}
	add := func(body dns.ResourceBody) {
		m.Answers = append(m.Answers, dns.Resource{Header: dns.ResourceHeader{Name: q.Name, Class: dns.ClassINET}, Body: body})
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.queries = append(n.queries, name)
	r := n.zone[name]
	if r == nil {
		m.RCode = dns.RCodeNameError
		return m
	}
	for _, addr := range r.addrs {
		if addr.Is4() && q.Type == dns.TypeA {
			add(&dns.AResource{A: addr.As4()})
		} else if addr.Is6() && q.Type == dns.TypeAAAA {
			add(&dns.AAAAResource{AAAA: addr.As16()})
		}
	}
	if body := r.other[q.Type]; body != nil {
		add(body)
	}
	return m
}
