package rule

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestRulesInTheModeDirectAreBounded(t *testing.T) {
	testbed.Limit(t, 500, "at most 500 rules\n  join addresses", func(n int) error {
		p, err := Compile(build(strings.Split("mode direct,"+testbed.Numbered(n, "deny 203.0.113.7:1#"), ",")...))
		if err != nil {
			return err
		}
		return p.Filterable()
	})
}

func TestThePortsOfANameAreBounded(t *testing.T) {
	// 80 and 443 are always among them.
	for last, listed := range map[uint16]bool{1254: true, 1255: false} {
		ports := policy(t, fmt.Sprint("allow a.test:1001-", last)).Ports(target(t, "a.test").Host)
		if len(ports) != 256 || slices.Contains(ports, last) != listed {
			t.Errorf("a range up to %d gives %d ports, up to %d", last, len(ports), slices.Max(ports))
		}
	}
}
