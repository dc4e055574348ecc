// Package lockfile reads and writes bulkhead.lock, which names for each server
// of a config the packages, image and tools that a team has agreed on.
package lockfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	// Name is the lock's name, in its config's folder.
	Name    = "bulkhead.lock"
	version = 1
	maxSize = 64 << 20
)

// File is a lock.
type File struct {
	Version int               `json:"version"`
	Servers map[string]Server `json:"servers"`
}

// Server is what is locked of one server.
type Server struct {
	// Requested says what the config asked for. Once that changes, the entry has drifted.
	Requested string `json:"requested"`
	Install   *Pin   `json:"install,omitempty"`
	Image     *Image `json:"image,omitempty"`
	// Offers holds the tools, prompts and instructions, unless pinning is off.
	Offers json.RawMessage `json:"offers,omitempty"`
}

// Beside returns the path of a config's lock.
func Beside(config string) string { return filepath.Join(filepath.Dir(config), Name) }

// New returns a lock that names nothing.
func New() *File { return &File{Version: version, Servers: map[string]Server{}} }

// Entry returns what the lock beside a config says of a server, or nil.
func Entry(config, server string) (*Server, error) {
	if config == "" {
		return nil, nil
	}
	f, err := Read(Beside(config))
	if f == nil {
		return nil, err
	}
	if s, ok := f.Servers[server]; ok {
		return &s, nil
	}
	return nil, nil
}

func bad(path, format string, args ...any) *fault.Error {
	return fault.New(fault.ExitUsage, "bad_lock", format, args...).Within(path).
		Fix("restore it from version control, or remove it and run: bulkhead lock")
}

// Read returns nil if there is no such file.
func Read(path string) (*File, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := bounded.File(path, maxSize)
	if errors.Is(err, bounded.ErrNotRegular) || errors.Is(err, bounded.ErrTooLarge) {
		return nil, bad(path, "it is not a file of at most %d MiB", maxSize>>20)
	}
	content := ""
	if err == nil {
		content, _, err = text.Decode(data)
	}
	if err != nil {
		return nil, bad(path, "it can't be read: %w", err)
	}
	return parse(path, content)
}

func parse(path, content string) (*File, error) {
	var f File
	dec := json.NewDecoder(strings.NewReader(content))
	dec.DisallowUnknownFields()
	err := dec.Decode(&f)
	if err == nil {
		if _, more := dec.Token(); more != io.EOF {
			err = errors.New("more follows its end")
		}
	}
	if f.Version > version {
		return nil, bad(path, "it has version %d, and was written by a newer Bulkhead", f.Version).Fix("upgrade Bulkhead")
	}
	if err != nil {
		return nil, unparsed(path, content, err)
	}
	if err := keyTwice(content); err != nil {
		return nil, bad(path, "%w", err).Fix("keep one of the two, then run: bulkhead lock")
	}
	if f.Version != version || f.Servers == nil {
		return nil, bad(path, "it lacks its version or its servers")
	}
	for _, name := range slices.Sorted(maps.Keys(f.Servers)) {
		if err := f.Servers[name].Check(); err != nil {
			return nil, bad(path, "%s: %w", text.Line(text.Cut(name, 80)), err)
		}
	}
	return &f, nil
}

// unparsed names the cause, and its line where there is one.
func unparsed(path, content string, err error) error {
	n := 0
	for line := range strings.Lines(content) {
		if n++; strings.HasPrefix(line, "<<<<<<<") || strings.HasPrefix(line, "=======") || strings.HasPrefix(line, ">>>>>>>") {
			return bad(path, "line %d is the marker of a merge conflict", n).Fix("take one side of the conflict, then run: bulkhead lock")
		}
	}
	if strings.TrimSpace(content) == "" {
		return bad(path, "it is empty")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count([]byte(content)[:min(int(syntax.Offset), len(content))], []byte("\n"))
		return bad(path, "line %d is not JSON: %s", line, text.Line(err.Error()))
	}
	return bad(path, "it is not a whole lock: %s", text.Line(text.Cut(strings.TrimPrefix(err.Error(), "json: "), 200)))
}
