package broker

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/rule"
)

const (
	day       = 24 * time.Hour
	maxLeaves = 256
)

// Authority is one sandbox's CA. Its key exists only in memory, and its name
// constraints hold it to the hosts that are intercepted.
type Authority struct {
	scope rule.Scope
	key   *ecdsa.PrivateKey
	cert  *x509.Certificate

	mu     sync.Mutex
	leaves map[rule.Host]*tls.Certificate
}

// NewAuthority makes a CA that can vouch for scope and nothing else.
func NewAuthority(scope rule.Scope) (*Authority, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Bulkhead"}, CommonName: "Bulkhead sandbox CA " + rand.Text()[:8]},
		NotBefore: time.Now().Add(-day), NotAfter: time.Now().Add(3650 * day),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage:                    x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		PermittedDNSDomainsCritical: true,
		PermittedDNSDomains:         scope.Domains,
	}
	// A kind of name with no constraint at all would be unconstrained.
	if len(scope.Domains) == 0 {
		template.PermittedDNSDomains = []string{"invalid"}
	}
	if template.PermittedIPRanges = ipNets(scope.Addrs...); len(scope.Addrs) == 0 {
		template.ExcludedIPRanges = ipNets(netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0))
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert, err := sign(template, template, key, key)
	if err != nil {
		return nil, fmt.Errorf("the sandbox's CA: %w", err)
	}
	return &Authority{scope: scope, key: key, cert: cert, leaves: map[rule.Host]*tls.Certificate{}}, nil
}

// PEM returns the CA's certificate.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.cert.Raw})
}

// Certificate returns one for h.
func (a *Authority) Certificate(h rule.Host) (*tls.Certificate, error) {
	if !a.scope.Has(h) {
		return nil, fmt.Errorf("the sandbox's CA doesn't cover %s", h)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if leaf := a.leaves[h]; leaf != nil && time.Until(leaf.Leaf.NotAfter) > day {
		return leaf, nil
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Bulkhead"}},
		NotBefore: time.Now().Add(-day), NotAfter: time.Now().Add(30 * day),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if addr, ok := h.Addr(); ok {
		template.IPAddresses = []net.IP{addr.AsSlice()}
	} else {
		template.DNSNames = []string{h.String()}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert, err := sign(template, a.cert, key, a.key)
	if err != nil {
		return nil, err
	}
	if len(a.leaves) >= maxLeaves {
		clear(a.leaves)
	}
	a.leaves[h] = &tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert}
	return a.leaves[h], nil
}

func sign(template, parent *x509.Certificate, key, parentKey *ecdsa.PrivateKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func ipNets(prefixes ...netip.Prefix) []*net.IPNet {
	var nets []*net.IPNet
	for _, p := range prefixes {
		nets = append(nets, &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())})
	}
	return nets
}
