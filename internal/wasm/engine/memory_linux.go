package engine

import (
	"context"

	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"
)

// WithMemory gives each instance a mapping of its own. Unlike a Go slice it
// grows without a copy, costs only the pages touched, and is gone at once on Close.
func WithMemory(ctx context.Context) context.Context {
	return experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(reserve))
}

type mapping struct{ all []byte }

func reserve(_, most uint64) experimental.LinearMemory {
	all, err := unix.Mmap(-1, 0, int(max(most, PageSize)), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		panic("reserve the module's memory: " + err.Error()) // the allocator has no other way to fail
	}
	return &mapping{all}
}

func (m *mapping) Reallocate(size uint64) []byte {
	if size > 0 && unix.Mprotect(m.all[:size], unix.PROT_READ|unix.PROT_WRITE) != nil {
		return nil
	}
	return m.all[:size]
}

func (m *mapping) Free() {
	_ = unix.Munmap(m.all)
	m.all = nil
}
