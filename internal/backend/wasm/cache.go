package wasm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/cpu"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wasm/wasi"
)

// keepUnused is how long an entry outlasts its last start.
const keepUnused = 30 * 24 * time.Hour

// cached returns the folder that holds the module and its machine code, and has
// compile fill it if need be. Each module has its own, and it appears whole or not at all.
func cached(ctx context.Context, cache string, binary []byte, compile func(dir string) error) (string, error) {
	root := filepath.Join(cache, "wasm", "v1")
	err := os.MkdirAll(root, 0o700)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return "", unwritable(err)
	}
	name := key(binary)
	entry := filepath.Join(root, name)
	if use(entry) {
		return entry, nil
	}
	// Modules share 256 lock files, so none ever has to be removed.
	lock := flock.New(filepath.Join(root, name[:2]+".lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); ctx.Err() != nil {
		return "", abandoned(ctx)
	} else if err != nil {
		return "", unwritable(err)
	}
	if use(entry) {
		return entry, nil
	}
	sweep(root)
	draft := entry + ".draft"
	defer os.RemoveAll(draft)
	if err := prepare(entry, draft, binary); err != nil {
		return "", unwritable(err)
	}
	if err := compile(draft); err != nil {
		return "", err
	}
	if err := os.Rename(draft, entry); err != nil {
		return "", unwritable(err)
	}
	return entry, nil
}

func prepare(entry, draft string, binary []byte) error {
	for _, stale := range []string{entry, draft} {
		if err := os.RemoveAll(stale); err != nil {
			return err
		}
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(draft, wasi.ModuleFile), binary)
}

// key covers all that the machine code depends on.
func key(binary []byte) string {
	sum := sha256.New()
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range build.Deps {
			if dep.Path == "github.com/tetratelabs/wazero" {
				fmt.Fprintln(sum, dep.Version)
			}
		}
	}
	fmt.Fprintln(sum, cpu.X86, cpu.ARM64)
	sum.Write(binary)
	return hex.EncodeToString(sum.Sum(nil))
}

// use reports whether the entry is whole, which a cleaner of caches may have changed, and marks it as used.
func use(entry string) bool {
	code, _ := fs.Glob(os.DirFS(entry), "wazero-*/*")
	if _, err := os.Lstat(filepath.Join(entry, wasi.ModuleFile)); err != nil || code == nil {
		return false
	}
	_ = os.Chtimes(entry, time.Time{}, time.Now())
	return true
}

func sweep(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() && time.Since(info.ModTime()) > keepUnused {
			_ = os.RemoveAll(filepath.Join(root, entry.Name()))
		}
	}
}

func unwritable(err error) error {
	return fault.NoSandbox("cache_unwritable", "can't keep the compiled module: %w", err).
		Fix("free some space, or set BULKHEAD_HOME to a folder that is writable")
}
