package wasm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wasm/wasi"
)

// keepUnused is how long an entry outlasts its last start.
const keepUnused = 30 * 24 * time.Hour

// sealFile holds the checksum of an entry's other files.
const sealFile = "checksum"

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
	unlock, err := atomicfile.Lock(ctx, filepath.Join(root, name[:2]+".lock"), 2*compileTimeout)
	if err != nil && ctx.Err() != nil {
		return "", abandoned(ctx)
	} else if err != nil {
		return "", unwritable(err)
	}
	defer unlock()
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
	if err := seal(draft); err != nil {
		return "", unwritable(err)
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

// use reports whether the entry is as it was compiled, which a cleaner of caches
// or a crash may have changed, and marks it as used.
func use(entry string) bool {
	sealed, err := os.ReadFile(filepath.Join(entry, sealFile))
	if err != nil {
		return false
	}
	if sum, err := checksum(entry); err != nil || !bytes.Equal(sum, sealed) {
		return false
	}
	_ = os.Chtimes(entry, time.Time{}, time.Now())
	return true
}

func seal(draft string) error {
	sum, err := checksum(draft)
	if err != nil {
		return err
	}
	// O_EXCL follows no symlink that the compiler left under this name.
	f, err := os.OpenFile(filepath.Join(draft, sealFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(sum)
	return errors.Join(err, f.Close())
}

// checksum finds damage, not forgery. The compiler wrote the folder, so only regular files are opened.
func checksum(dir string) ([]byte, error) {
	sum := crc32.NewIEEE()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir() || name == sealFile:
			return err
		case !entry.Type().IsRegular():
			return fmt.Errorf("%q is not a regular file", name)
		}
		f, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer f.Close()
		size, err := io.Copy(sum, f)
		fmt.Fprintln(sum, name, size)
		return err
	})
	return hex.AppendEncode(nil, sum.Sum(nil)), err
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
