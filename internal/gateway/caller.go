package gateway

import (
	"crypto/rand"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/transport"
)

// Identified is a client whose transport has verified who it is. Stateless
// clients that are not all showed the endpoint's one token, and are one caller.
type Identified interface {
	Identity() (tenant, subject string)
}

func callerOf(c transport.Client) *exchange.Caller {
	caller, subject := new(exchange.Caller), ""
	if known, ok := c.(Identified); ok {
		caller.Tenant, subject = known.Identity()
	}
	if caller.ID = "stateless " + subject; c.Kind() != transport.Stateless {
		caller.ID = "session " + rand.Text()
	}
	return caller
}
