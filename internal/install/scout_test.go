package install

import (
	"net/url"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/install/registry"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

type records []audit.Record

func (r *records) Record(record audit.Record) error {
	*r = append(*r, record)
	return nil
}

// A route is only chosen here, and nothing is dialled.
func TestARegistryLeadsNoFurtherInwardThanItIs(t *testing.T) {
	own, other := testbed.NewRegistry(t, testbed.RegistryOptions{}), testbed.NewRegistry(t, testbed.RegistryOptions{})
	var log records
	j := &job{request: &request{server: &manifest.Manifest{Name: "a"}, config: &registry.Config{}}, host: compartment.Host{Dirs: dirs.Under(t.TempDir(), ""), Audit: &log}}
	s, err := j.newScout(&manifest.Network{}, "to look", own.URL)
	testbed.Must(t, err)
	// Until the registry itself is seen to be on loopback, nothing else there is allowed.
	for i, c := range []struct {
		address string
		want    audit.Event
	}{{other.URL, audit.EgressBlocked}, {own.URL, audit.EgressAllowed}, {other.URL, audit.EgressAllowed}} {
		u, _ := url.Parse(c.address)
		target, _ := registry.Target(u)
		_, err := s.Route(t.Context(), s.Order(target, true))
		if len(log) != i+1 || log[i].Event != c.want || log[i].Server != "a.install" || (err != nil) != (c.want == audit.EgressBlocked) {
			t.Fatalf("step %d: %v, with the log %+v", i, err, log)
		}
	}
}
