package rule

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// MaxPorts bounds what Ports returns.
const MaxPorts = 256

// usualPorts stand for "any port": SSH, mail, LDAP, databases, queues and the web's second choices.
var usualPorts = []uint16{22, 25, 389, 465, 587, 636, 993, 995, 1433, 1521, 3000, 3306, 4317, 4318, 5432, 5671, 5672,
	6333, 6379, 6443, 7687, 8000, 8080, 8123, 8443, 8883, 9000, 9092, 9200, 11434, 27017}

// Ports lists the ports of a name that a server is likely to dial: those that
// its rules name, and 80 and 443, so that a refusal there is heard of.
func (p *Policy) Ports(h Host) []uint16 {
	ports, anyPort := []uint16{80, 443}, p.mode == manifest.All
	add := func(port uint16) {
		if len(ports) < MaxPorts && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	rules := slices.DeleteFunc(p.everGranted(), func(r Rule) bool { return !r.hasHost(h) })
	slices.SortStableFunc(rules, func(a, b Rule) int { return int(a.to-a.from) - int(b.to-b.from) })
	for _, r := range rules {
		anyPort = anyPort || r.from == 0
		for port := int(r.from); r.from != 0 && port <= int(r.to) && len(ports) < MaxPorts; port++ {
			add(uint16(port))
		}
	}
	if anyPort {
		for _, port := range usualPorts {
			add(port)
		}
	}
	return ports
}
