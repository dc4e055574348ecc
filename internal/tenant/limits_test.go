package tenant

import (
	"fmt"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

type emptyGateway struct{ Gateway }

func (emptyGateway) Apply(*config.Config) error { return nil }
func (emptyGateway) Close()                     {}

func TestTenantsAtOnceAreBounded(t *testing.T) {
	open := func(compartment.Host, string) Gateway { return emptyGateway{} }
	h, err := NewHouse(t.Context(), new(config.Config), Options{Open: open, Idle: time.Hour, Changed: func() {}})
	testbed.Must(t, err)
	defer h.Close()
	enter := func(n int) error {
		_, err := h.enter(h.roll.Load(), identity{key: key{name: fmt.Sprint("t", n)}})
		return err
	}
	for n := range 4095 {
		testbed.Must(t, enter(n))
	}
	testbed.Limit(t, 4096, "serving 4096 tenants", enter)
	testbed.Must(t, enter(0))
}
