package exchange

import "sync/atomic"

// Caller is who stands behind a client's calls. Nothing in a message can choose it.
type Caller struct {
	// ID is the same for all calls of one session, or of the stateless clients that share a credential.
	ID     string
	Tenant string
	// Elicits is set once a legacy client has said that it can show a form.
	Elicits atomic.Bool
	// Confirm, if set, asks on the caller's own terminal. It fails if there is none.
	Confirm func(question string) (agreed bool, err error)
}
