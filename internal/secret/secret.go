// Package secret reads credentials from their sources, keeps them in the
// user's store, and masks them in text.
package secret

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// MaxSize is the most bytes that a secret may have.
const MaxSize = 64 << 10

const (
	// retryAfter keeps a server's requests from running a failing command in a loop.
	retryAfter = 2 * time.Second
	// remembered is how many of a secret's values are kept for masking.
	remembered = 16
)

// Set maps secrets' names to their values.
type Set map[string]*Value

// Resolve reads every secret once. Its error names each one that can't be read.
func Resolve(ctx context.Context, d dirs.Dirs, secrets map[string]manifest.Secret) (Set, error) {
	set := Set{}
	var failed []*fault.Error
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		set[name] = newValue(d, name, secrets[name])
		if _, err := set[name].Get(ctx); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			failed = append(failed, fault.From(err))
		}
	}
	if len(failed) == 0 {
		return set, nil
	}
	all := *failed[0]
	for _, e := range failed[1:] {
		all.Reason += "; " + e.Reason
		if !strings.Contains(all.Remedy, e.Remedy) {
			all.Remedy += "; " + e.Remedy
		}
	}
	return nil, &all
}

// Value is one secret. Neither fmt nor an encoder can show it.
type Value struct {
	// The text is held by closures, which reflection can't look into.
	get   func(context.Context) (string, error)
	known func() []string
	// parts lists the credentials inside a secret that is a file, once that has been read.
	parts func() []string
}

// Get returns the secret, and reads it again first if its ttl has passed. A
// failed refresh is an error, never the stale value.
func (v *Value) Get(ctx context.Context) (string, error) { return v.get(ctx) }

// Known returns the secret's latest values, newest first.
func (v *Value) Known() []string { return slices.Clone(v.known()) }

// Format prints a stand-in.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, mask) }

// MarshalText gives encoders a stand-in.
func (Value) MarshalText() ([]byte, error) { return []byte(mask), nil }

// reading is the outcome of the last read of a source.
type reading struct {
	values []string // newest first
	err    error
	until  time.Time // zero for ever
}

func (r *reading) fresh() bool { return r.until.IsZero() || time.Now().Before(r.until) }

func (r *reading) result() (string, error) {
	if r.err != nil {
		return "", r.err
	}
	return r.values[0], nil
}

// next follows r with a new outcome. Round(0) keeps the wall clock alone, as
// the monotonic one stops while a laptop sleeps and a token's life does not.
func (r *reading) next(value string, err error, ttl time.Duration) *reading {
	now := time.Now().Round(0)
	if err != nil {
		return &reading{values: r.values, err: err, until: now.Add(retryAfter)}
	}
	older := slices.DeleteFunc(slices.Clone(r.values), func(v string) bool { return v == value })
	next := &reading{values: append([]string{value}, older[:min(len(older), remembered-1)]...)}
	if ttl > 0 {
		next.until = now.Add(ttl)
	}
	return next
}

func newValue(d dirs.Dirs, name string, s manifest.Secret) *Value {
	var last atomic.Pointer[reading]
	last.Store(&reading{until: time.Unix(0, 0)})
	turn := make(chan struct{}, 1)
	get := func(ctx context.Context) (string, error) {
		if r := last.Load(); r.fresh() {
			return r.result()
		}
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return "", ctx.Err()
		}
		if r := last.Load(); !r.fresh() {
			value, err := read(ctx, d, s)
			if ctx.Err() != nil {
				return "", ctx.Err()
			}
			last.Store(r.next(value, named(name, err), s.From.TTL))
		}
		return last.Load().result()
	}
	v := &Value{get: get, known: func() []string { return last.Load().values }}
	if s.AsFile {
		v.parts = sync.OnceValue(func() []string { return credentialsIn(v.known()) })
	}
	return v
}

// named says which secret err is about.
func named(name string, err error) error {
	if err == nil {
		return nil
	}
	remedy := "check the secret's source"
	if e, ok := errors.AsType[*fault.Error](err); ok && e.Remedy != "" {
		remedy = e.Remedy
	}
	return fault.New(fault.ExitUsage, "secret_unresolved", "secret %s: %s", name, fault.From(err).Reason).Fix("%s", remedy)
}
