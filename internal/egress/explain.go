package egress

import (
	"errors"
	"net/netip"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/filter"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Explain is rule.Policy.Explain with knowledge of Bulkhead's own listeners. It sends nothing.
func Explain(d dirs.Dirs, m *manifest.Manifest, target string) (rule.Verdict, error) {
	policy, err := compile(m, m.Remote == nil)
	if err != nil {
		return rule.Verdict{}, err
	}
	v, err := policy.Explain(target)
	if err != nil {
		return v, err
	}
	req, _, _ := rule.ParseQuestion(target)
	if addr, ok := req.Target.Host.Addr(); ok && v.Allowed && m.Network.Mode == manifest.Direct && !req.Target.Host.Loopback() {
		machine, err := filter.Survey(d)
		return policy.Packet(netip.AddrPortFrom(addr, req.Target.Port), machine), err
	}
	own, err := rule.OwnAddrs()
	if addr, _ := req.Target.Host.Addr(); err == nil && (req.Target.Host.Loopback() || addr.IsValid() && own.Contains(addr)) {
		err = dial.ScreenListener(d, req.Target)
	}
	if blocked, ok := errors.AsType[*rule.Blocked](err); ok {
		return blocked.Verdict, nil
	}
	return v, err
}
