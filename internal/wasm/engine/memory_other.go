//go:build !linux

package engine

import "context"

// WithMemory leaves memory to wazero.
func WithMemory(ctx context.Context) context.Context { return ctx }
