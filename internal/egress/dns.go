package egress

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	dns "golang.org/x/net/dns/dnsmessage"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

const (
	// answerTTL is short, so that a client which caches soon follows an edit.
	answerTTL = 5
	// A reply is cut to these sizes: over UDP, over UDP with EDNS, and over TCP.
	plainSize, ednsSize, streamSize = 512, 1232, 1<<16 - 1
	dnsIdle                         = 30 * time.Second
	twinGap                         = 20 * time.Millisecond
)

// ServeDNS implements backend.Egress.
func (g *Gate) ServeDNS(conn net.PacketConn) {
	buf := make([]byte, ednsSize)
	for {
		n, from, err := conn.ReadFrom(buf)
		if errors.Is(err, net.ErrClosed) || errors.Is(err, io.EOF) || errors.Is(err, os.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		g.answer(buf[:n], false, func(reply []byte) { _, _ = conn.WriteTo(reply, from) })
	}
}

func (g *Gate) serveDNSStream(conn net.Conn) {
	for {
		_ = conn.SetDeadline(time.Now().Add(dnsIdle))
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		query := make([]byte, size)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		g.answer(query, true, func(reply []byte) {
			_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
		})
	}
}

// answer calls send once, perhaps later, unless the packet is no query at all.
func (g *Gate) answer(packet []byte, stream bool, send func([]byte)) {
	var query dns.Message
	if query.Unpack(packet) != nil || query.Response {
		return
	}
	size := plainSize
	for _, extra := range query.Additionals {
		if extra.Header.Type == dns.TypeOPT {
			size = min(max(int(extra.Header.Class), plainSize), ednsSize)
		}
	}
	if stream {
		size = streamSize
	}
	reply := func(code dns.RCode, bodies ...dns.ResourceBody) {
		m := dns.Message{
			Header:    dns.Header{ID: query.ID, Response: true, OpCode: query.OpCode, RecursionDesired: query.RecursionDesired, RecursionAvailable: true, RCode: code},
			Questions: query.Questions[:min(1, len(query.Questions))],
		}
		for _, body := range bodies {
			m.Answers = append(m.Answers, dns.Resource{Header: dns.ResourceHeader{Name: m.Questions[0].Name, Class: dns.ClassINET, TTL: answerTTL}, Body: body})
		}
		packed, err := m.Pack()
		if err != nil || len(packed) > size {
			m.Answers, m.Truncated = nil, true
			packed, err = m.Pack()
		}
		if err == nil {
			send(packed)
		}
	}
	if query.OpCode != 0 || len(query.Questions) != 1 || query.Questions[0].Class != dns.ClassINET {
		reply(dns.RCodeNotImplemented)
		return
	}
	g.resolve(query.Questions[0], reply)
}

func (g *Gate) resolve(q dns.Question, reply func(dns.RCode, ...dns.ResourceBody)) {
	host, err := rule.ParseHost(q.Name.String())
	if _, isAddr := host.Addr(); err != nil || isAddr || q.Type == dns.TypePTR {
		reply(dns.RCodeNameError)
		return
	}
	var addr netip.Addr
	switch {
	case host.String() == ProxyName:
		addr = g.place(proxyAddr(), q.Type, func() []uint16 { return []uint16{ProxyPort} })
	case host.Loopback():
		addr = host.LocalAddrs()[0]
	case q.Type == dns.TypeSRV || q.Type == dns.TypeTXT:
		g.forwardQuery(host, q.Type, reply)
		return
	default:
		v := g.rules.Load().Name(host)
		if !v.Allowed {
			if !g.lastDenied.twin(host, q.Type) {
				_ = g.block(v)
			}
			reply(dns.RCodeNameError)
			return
		}
		g.witness(v)
		if g.config.Manifest.Network.Mode == manifest.Direct {
			g.resolveDirect(host, v, q.Type, reply)
			return
		}
		addr = g.place(g.names.addr(host), q.Type, func() []uint16 { return g.rules.Load().Ports(host) })
	}
	if q.Type != dns.TypeA {
		// The gateway picks the real family, so one kind of address serves for both.
		reply(dns.RCodeSuccess)
		return
	}
	reply(dns.RCodeSuccess, &dns.AResource{A: addr.As4()})
}

// Relocate implements backend.Egress.
func (g *Gate) Relocate(place func(netip.Addr, []uint16) netip.Addr) { g.relocate = place }

func (g *Gate) place(addr netip.Addr, kind dns.Type, ports func() []uint16) netip.Addr {
	if g.relocate == nil || kind != dns.TypeA {
		return addr
	}
	return g.relocate(addr, ports())
}

// lastQuery lets the A and AAAA queries of one look-up count as one denial.
type lastQuery struct {
	mu   sync.Mutex
	host rule.Host
	kind dns.Type
	at   time.Time
}

func (l *lastQuery) twin(host rule.Host, kind dns.Type) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if host == l.host && kind != l.kind && time.Since(l.at) < twinGap {
		l.at = time.Time{}
		return true
	}
	l.host, l.kind, l.at = host, kind, time.Now()
	return false
}

// forwardQuery looks up the records that can't be made up. Only the name and the type leave.
func (g *Gate) forwardQuery(host rule.Host, kind dns.Type, reply func(dns.RCode, ...dns.ResourceBody)) {
	v := g.rules.Load().Service(host)
	if !v.Allowed {
		_ = g.block(v)
		reply(dns.RCodeNameError)
		return
	}
	ctx, leave, err := g.enter(lookups, v.Target)
	if err != nil {
		reply(dns.RCodeServerFailure)
		return
	}
	go func() {
		defer leave()
		v.Reason = "a look-up of " + strings.TrimPrefix(kind.String(), "Type") + " records, " + v.Reason
		if g.journal.Allowed(v) != nil {
			reply(dns.RCodeServerFailure)
			return
		}
		g.witness(v)
		var bodies []dns.ResourceBody
		var err error
		if name := host.String() + "."; kind == dns.TypeSRV {
			var records []*net.SRV
			_, records, err = net.DefaultResolver.LookupSRV(ctx, "", "", name)
			for _, r := range records {
				if target, err := dns.NewName(r.Target); err == nil {
					bodies = append(bodies, &dns.SRVResource{Priority: r.Priority, Weight: r.Weight, Port: r.Port, Target: target})
				}
			}
		} else {
			var records []string
			records, err = net.DefaultResolver.LookupTXT(ctx, name)
			for _, r := range records {
				bodies = append(bodies, &dns.TXTResource{TXT: txtStrings(r)})
			}
		}
		if dnsErr, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !dnsErr.IsNotFound) {
			reply(dns.RCodeServerFailure)
			return
		}
		reply(dns.RCodeSuccess, bodies...)
	}()
}

// txtStrings cuts a record's text into the pieces that the format allows.
func txtStrings(text string) []string {
	var pieces []string
	for ; len(text) > 255; text = text[255:] {
		pieces = append(pieces, text[:255])
	}
	return append(pieces, text)
}
