// Package approval is how a process asks a person who is not at its client.
//
// A question that a running process waits on is a file in the state folder,
// which no sandbox can see: see Await. A change that stays held after its
// process has gone is kept by its own package, as a Source.
package approval

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// Kind says what an item asks for.
type Kind string

// The kinds.
const (
	Call     Kind = "call"     // one tool call
	Pins     Kind = "pins"     // changed tools, prompts or instructions
	Catalog  Kind = "catalog"  // grants that a later catalog adds
	Manifest Kind = "manifest" // the first start of a server, or a wider manifest
	Draft    Kind = "draft"    // a learned manifest
)

// Item is something that awaits a person. Its text may come from a server or a
// model, so whoever shows it makes it inert.
type Item struct {
	// ID changes whenever what is shown does, so a person decides on what they saw.
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	Server string `json:"server"`
	Tenant string `json:"tenant,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// Summary is one line. Detail is all that the person must see. In a diff, its
	// lines start with "+", "-" or a space.
	Summary string    `json:"summary"`
	Detail  string    `json:"detail,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Expires is set if a process is waiting, and gives up then.
	Expires time.Time `json:"expires,omitzero"`
}

// Decision is a person's answer.
type Decision struct {
	Approved bool
	By       Channel
}

// Channel is where a person answered.
type Channel string

// The channels.
const (
	Terminal  Channel = "terminal"
	Dashboard Channel = "dashboard"
)

// Source keeps items of one kind.
type Source interface {
	// Pending may return items beside an error about others.
	Pending(dirs.Dirs) ([]Item, error)
	// Decide returns ErrGone unless an item with this ID is still pending. Refusing
	// a held change takes it off the list, and grants nothing.
	Decide(d dirs.Dirs, id string, decision Decision) error
}

// ErrGone is the outcome of deciding on an item that has ended or changed.
var ErrGone = fault.New(fault.ExitFailed, "approval_gone", "that request has changed, expired or been decided since it was shown").
	Fix("look again: bulkhead approve")

// ID derives an item's ID from all that deciding on it would settle.
func ID(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}
