// Package clientfile reads the servers of an MCP client's JSON or TOML, and
// edits them in place. All that an edit doesn't name keeps its bytes.
package clientfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// maxSize is far above the largest in use: Claude Code keeps its history beside its servers.
const maxSize = 64 << 20

// ErrChanged says that another program wrote the file after it was read.
var ErrChanged = errors.New("another program is writing it")

// File is a client's config, with the edits that were made since it was read.
type File struct {
	Path string

	read     []byte
	source   string
	encoding text.Encoding
	toml     bool
	root     *node
}

// Read parses a file: as TOML if it is so named, else as JSON with comments and trailing commas.
func Read(path string) (*File, error) {
	data, err := readAll(path)
	if err != nil {
		return nil, fault.New(fault.ExitUsage, "client_config_unreadable", "%s can't be read: %w", path, err).Fix("check its path and permissions")
	}
	return Parse(path, data)
}

func readAll(path string) ([]byte, error) {
	data, err := bounded.File(path, maxSize)
	if _, linkErr := os.Readlink(path); errors.Is(err, fs.ErrNotExist) && linkErr == nil {
		return nil, errors.New("it is a symlink that leads nowhere")
	} else if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, inner.Err
	}
	return data, err
}

// Parse is Read for content that is at hand.
func Parse(path string, data []byte) (*File, error) {
	f := &File{Path: path, read: data, toml: strings.EqualFold(filepath.Ext(path), ".toml")}
	line, err := f.decode()
	if err == nil {
		line, err = f.parse()
	}
	if err == nil {
		line, err = f.checkSections()
	}
	if err != nil {
		return nil, fault.New(fault.ExitUsage, "bad_client_config", "%s:%d: %w", path, line, err).Fix("correct the file; it was left as it is")
	}
	return f, nil
}

func (f *File) decode() (line int, err error) {
	if f.source, f.encoding, err = text.Decode(f.read); err != nil {
		return 1, err
	}
	for i, r := range f.source {
		if r == utf8.RuneError && !strings.HasPrefix(f.source[i:], "\ufffd") {
			return f.line(i), errors.New("the text is not UTF-8; save the file as UTF-8")
		}
	}
	if !bytes.Equal(f.Bytes(), f.read) {
		return 1, errors.New("the text is not valid UTF-16; save the file as UTF-8")
	}
	return 0, nil
}

func (f *File) line(at int) int { return 1 + strings.Count(f.source[:at], "\n") }

// Bytes is the content, in the encoding that it was read in.
func (f *File) Bytes() []byte { return f.encoding.Encode(f.source) }

// Holds reports whether the text has s anywhere, comments included.
func (f *File) Holds(s string) bool { return strings.Contains(f.source, s) }

// CheckWritable says why Save would fail, as far as that can be told beforehand.
func CheckWritable(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// A rename would replace a file that its owner made read-only.
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		_ = f.Close()
	}
	if err != nil || info.Mode().Perm()&0o200 == 0 {
		return errors.New("the file is read-only")
	}
	if links(info) > 1 {
		return errors.New("the file has a second hard link, which would keep the old text")
	}
	return nil
}

// Save replaces the file in one step, through a symlink, with the mode and
// owner that it has. It fails with ErrChanged if the file is not as it was read.
func (f *File) Save() error {
	path, err := filepath.EvalSymlinks(f.Path)
	if err != nil {
		return err
	}
	if err := CheckWritable(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	next, err := f.stage(path, info)
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	defer next.Close()
	if now, err := readAll(f.Path); err != nil || !bytes.Equal(now, f.read) {
		return ErrChanged
	}
	if runtime.GOOS == "windows" { // it renames no open file, and has no modes
		_ = next.Close()
	}
	if err := os.Rename(next.Name(), path); err != nil {
		return err
	}
	_ = next.Chmod(info.Mode().Perm()) // the file is replaced, and at worst stays private
	atomicfile.Settle(path)
	return nil
}

// stage writes the next content beside path. It may hold tokens and a crash may
// leave it there, so it is private until it is in place, and the next save removes it.
func (f *File) stage(path string, info fs.FileInfo) (*os.File, error) {
	dir, prefix := filepath.Dir(path), "."+filepath.Base(path)+".bulkhead-"
	beside, _ := os.ReadDir(dir)
	for _, left := range beside {
		if strings.HasPrefix(left.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, left.Name()))
		}
	}
	next, err := os.CreateTemp(dir, prefix+"*")
	if err != nil {
		return nil, err
	}
	_, err = next.Write(f.Bytes())
	if err = errors.Join(err, keepOwner(next, info), next.Sync()); err != nil {
		return nil, errors.Join(err, next.Close(), os.Remove(next.Name()))
	}
	return next, nil
}
