package sandbox

import (
	"context"
	"io/fs"
	"path"
	"time"
)

// File describes a file, folder or symlink.
type File struct {
	Name    string
	Size    int64
	Mode    fs.FileMode
	ModTime time.Time
}

// ReadFile returns one of the sandbox's own files. The name, here and in the
// other methods, is relative to [WorkDir] or lies below it. A name or a symlink
// that leads anywhere else gives [ErrOutside], even if nothing is there.
func (s *Sandbox) ReadFile(ctx context.Context, name string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	data, err := s.files.Read(name)
	if err != nil {
		return nil, pathError("read", name, err)
	}
	return []byte(data), nil
}

// WriteFile makes or replaces a file, with the folders above it. It gives
// [ErrQuota], and changes nothing, if they don't fit.
func (s *Sandbox) WriteFile(ctx context.Context, name string, data []byte) error {
	if err := s.enter(ctx); err != nil {
		return err
	}
	defer s.leave()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.files.Write(name, string(data)); err != nil {
		return pathError("write", name, err)
	}
	return nil
}

// ListFiles returns what a folder holds, sorted by name. "." is [WorkDir] itself.
func (s *Sandbox) ListFiles(ctx context.Context, dir string) ([]File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	names, err := s.files.List(dir)
	if err != nil {
		return nil, pathError("list", dir, err)
	}
	files := make([]File, len(names))
	for i, name := range names {
		f := s.files.At(name)
		files[i] = File{Name: path.Base(name), Size: int64(len(f.Data)), Mode: f.Mode, ModTime: f.ModTime}
	}
	return files, nil
}

func pathError(op, name string, err error) error {
	return public(&fs.PathError{Op: op, Path: name, Err: err})
}
