package manifest

import (
	"cmp"
	"time"
)

// The limits that apply where a manifest sets none.
const (
	DefaultMemory      int64 = 2 << 30
	DefaultPids              = 1024
	DefaultCallTimeout       = 10 * time.Minute
)

// Limits holds what the user set; zero means the default. A limit that is set
// is enforced by the kernel or refused, unless BestEffort.
type Limits struct {
	Memory     int64         `json:"memory,omitempty"` // bytes
	CPU        float64       `json:"cpu,omitempty"`    // cores; no cap by default
	Pids       int           `json:"pids,omitempty"`   // threads, not counting the guest's
	Timeout    time.Duration `json:"timeout,omitempty"`
	BestEffort bool          `json:"best_effort,omitempty"`
	// Defaults take the place of the usual ones, and like them may rest on a watchdog.
	Defaults Defaults `json:"defaults,omitzero"`
	// Helpers counts threads of Bulkhead's own that run beside the command's, on top of Pids.
	Helpers int `json:"-"`
}

// Defaults are limits that a profile sets, and no person.
type Defaults struct {
	Memory int64   `json:"memory,omitempty"`
	CPU    float64 `json:"cpu,omitempty"`
	Pids   int     `json:"pids,omitempty"`
}

// MaxCPU is the limit on cores in force. Zero is no cap.
func (l Limits) MaxCPU() float64 { return cmp.Or(l.CPU, l.Defaults.CPU) }

// MaxMemory is the memory limit in force.
func (l Limits) MaxMemory() int64 { return cmp.Or(l.Memory, l.Defaults.Memory, DefaultMemory) }

// MaxPids is the limit on threads in force.
func (l Limits) MaxPids() int { return cmp.Or(l.Pids, l.Defaults.Pids, DefaultPids) + l.Helpers }

// CallTimeout is how long a call may go without progress.
func (l Limits) CallTimeout() time.Duration { return cmp.Or(l.Timeout, DefaultCallTimeout) }
