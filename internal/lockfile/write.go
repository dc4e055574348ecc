package lockfile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Encode gives equal locks equal bytes. Each package of a tree takes one line,
// and no character that a reviewer couldn't see is written as it is.
func (f *File) Encode() ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(f); err != nil {
		return nil, err
	}
	const entry = "          " // the depth of a tree's entries
	var folded strings.Builder
	inInstall, inEntry := false, false
	for line := range strings.Lines(out.String()) {
		switch bare := strings.TrimSuffix(line, "\n"); {
		case bare == `      "install": {`, strings.HasPrefix(bare, "      }"):
			inInstall = strings.HasSuffix(bare, "{")
		case inInstall && bare == entry+"{":
			inEntry, line = true, bare
		case inEntry && strings.HasPrefix(bare, entry+"}"):
			inEntry, line = false, strings.TrimLeft(line, " ")
		case inEntry && strings.HasSuffix(bare, ","):
			line = strings.TrimLeft(bare, " ") + " "
		case inEntry:
			line = strings.TrimLeft(bare, " ")
		}
		writeVisibly(&folded, line)
	}
	return []byte(folded.String()), nil
}

// writeVisibly relies on JSON having nothing but ASCII outside its strings.
func writeVisibly(out *strings.Builder, line string) {
	for _, r := range line {
		if r < 0x7f || !text.Invisible(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
}

// Edit changes a lock, or makes one. A file whose meaning stays is not touched.
// Edits take turns by a file in the state folder, which is not committed.
func Edit(ctx context.Context, state, path string, change func(*File)) error {
	unlock, err := atomicfile.Lock(ctx, filepath.Join(state, "locks", fmt.Sprintf("%.12x.lock", sha256.Sum256([]byte(path)))), time.Minute)
	if err != nil {
		return unwritable(path, err)
	}
	defer unlock()
	f, err := Read(path)
	if err != nil {
		return err
	}
	var before []byte
	if f == nil {
		f = New()
	} else if before, err = f.Encode(); err != nil {
		return err
	}
	change(f)
	after, err := f.Encode()
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	if _, err := parse(path, string(after)); err != nil {
		return fault.From(err).Fix("nothing was written; name a package whose files all have hashes")
	}
	if len(after) > maxSize {
		return unwritable(path, fmt.Errorf("it would be larger than %d MiB", maxSize>>20))
	}
	old, missing := os.Stat(path)
	if err = atomicfile.Write(path, after); err == nil && missing == nil {
		err = os.Chmod(path, old.Mode().Perm())
	}
	if err != nil {
		return unwritable(path, err)
	}
	return nil
}

// Reserve puts a lock that names nothing where there is none, so that nobody else can.
func Reserve(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	data, _ := New().Encode()
	// A link appears whole, and never replaces a lock that was written meanwhile.
	draft := fmt.Sprintf("%s.%d.%d", path, os.Getpid(), time.Now().UnixNano())
	err := atomicfile.Write(draft, data)
	if err == nil {
		defer os.Remove(draft)
		if err = os.Link(draft, path); errors.Is(err, fs.ErrExist) {
			return nil
		} else if err != nil {
			err = os.Rename(draft, path) // some file systems have no links
		}
	}
	if err != nil {
		return unwritable(path, err)
	}
	return nil
}

func unwritable(path string, err error) error {
	return fault.New(fault.ExitFailed, "lock_unwritable", "can't write %s: %w", path, err).Fix("make its folder writable, or keep the config elsewhere")
}
