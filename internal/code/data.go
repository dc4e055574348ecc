package code

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/filetree"
	"github.com/bulkhead/bulkhead/internal/runner"
	"github.com/bulkhead/bulkhead/internal/view"
	"github.com/bulkhead/bulkhead/sandbox"
)

func (a arguments) workspace() key {
	return key{a.client, cmp.Or(a.text("workspace"), defaultWorkspace)}
}

func below(name, dir string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(name+"/", dir+"/")
	return path.Clean(rest), ok
}

func inWorkspace(name string) bool {
	_, ok := below(name, sandbox.WorkDir)
	return ok || !path.IsAbs(name)
}

// look reads from the innermost grant that holds a path.
func (s *Server) look(ctx context.Context, name string, offset int64, length int) (sight runner.Sight, err error) {
	granted, grant, rest := s.pool.Manifest().Filesystem, "", ""
	for _, g := range slices.Concat(granted.Read, granted.Write) {
		if inside, ok := below(path.Clean(name), view.Inside(g)); ok && len(g) > len(grant) {
			grant, rest = view.Inside(g), inside
		}
	}
	if grant == "" {
		return sight, fmt.Errorf("%s is outside the workspace and what the operator granted; give a path relative to the workspace", name)
	}
	err = s.inTurn(ctx, func() (err error) {
		sight, err = s.pool.Look(ctx, grant, rest, offset, length)
		return err
	})
	if errors.Is(err, filetree.ErrOutside) {
		return sight, fmt.Errorf("can't read %s: it is a symlink that is absolute, or leads outside the grant", name)
	} else if err != nil {
		return sight, fmt.Errorf("can't read %s: %w", name, err)
	}
	return sight, nil
}

type content struct {
	Path       string `json:"path"`
	Content    string `json:"content"`
	Encoding   string `json:"encoding"`
	Size       int64  `json:"size"`
	Truncated  bool   `json:"truncated"`
	NextOffset int64  `json:"nextOffset,omitempty"`
}

func (s *Server) readData(ctx context.Context, args arguments) (any, error) {
	offset := args.integer("offset")
	data, size, err := s.read(ctx, args, offset, cmp.Or(args.integer("limit"), maxOutput))
	if err != nil {
		return nil, err
	}
	c := content{Path: args.text("path"), Encoding: "utf8", Size: size, Truncated: offset+int64(len(data)) < size}
	whole := data
	if c.Truncated {
		whole = withoutCutCharacter(data)
	}
	if args.text("encoding") != "base64" && utf8.Valid(whole) {
		data, c.Content = whole, string(whole)
	} else {
		c.Encoding, c.Content = "base64", base64.StdEncoding.EncodeToString(data)
	}
	if c.Truncated {
		c.NextOffset = offset + int64(len(data))
	}
	return c, nil
}

func withoutCutCharacter(data []byte) []byte {
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(data[i]) && !utf8.FullRune(data[i:]) {
			return data[:i]
		}
	}
	return data
}

func (s *Server) read(ctx context.Context, args arguments, offset, limit int64) (data []byte, size int64, err error) {
	name := args.text("path")
	if !inWorkspace(name) {
		sight, err := s.look(ctx, name, offset, int(limit))
		if err == nil && sight.Mode.IsDir() {
			err = fmt.Errorf("%s is a folder: use list_data", name)
		}
		return sight.Data, sight.Size, err
	}
	box, release, err := s.workspaces.hold(ctx, args.workspace(), false)
	if err != nil {
		return nil, 0, err
	}
	defer release()
	data, err = box.ReadFile(ctx, name)
	size = int64(len(data))
	return data[min(offset, size):min(offset+limit, size)], size, err
}

func (s *Server) writeData(ctx context.Context, args arguments) (any, error) {
	data := []byte(args.text("content"))
	if args.text("encoding") == "base64" {
		var err error
		if data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(args.text("content"), "=\r\n")); err != nil {
			return nil, fmt.Errorf("content is not base64: %w", err)
		}
	}
	box, release, err := s.workspaces.hold(ctx, args.workspace(), true)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := box.WriteFile(ctx, args.text("path"), data); err != nil {
		return nil, err
	}
	return map[string]any{"path": args.text("path"), "size": len(data), "workspace": args.workspace().name}, nil
}

type listing struct {
	Path      string  `json:"path"`
	Entries   []entry `json:"entries"`
	Truncated bool    `json:"truncated"`
}

type entry struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Size int64  `json:"size"`
}

func (s *Server) listData(ctx context.Context, args arguments) (any, error) {
	l := listing{Path: cmp.Or(args.text("path"), "."), Entries: []entry{}}
	files, err := s.list(ctx, args.workspace(), l.Path)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(files, func(a, b sandbox.File) int { return strings.Compare(a.Name, b.Name) })
	kinds := map[fs.FileMode]string{0: "file", fs.ModeDir: "directory", fs.ModeSymlink: "symlink"}
	for _, f := range files[:min(len(files), maxListed)] {
		if !f.Mode.IsRegular() {
			f.Size = 0
		}
		l.Entries = append(l.Entries, entry{f.Name, cmp.Or(kinds[f.Mode.Type()], "other"), f.Size})
	}
	l.Truncated = len(files) > maxListed
	return l, nil
}

func (s *Server) list(ctx context.Context, workspace key, dir string) (files []sandbox.File, err error) {
	if !inWorkspace(dir) {
		sight, err := s.look(ctx, dir, 0, maxListed+1)
		if err == nil && !sight.Mode.IsDir() {
			err = fmt.Errorf("%s is a file: use read_data", dir)
		}
		for _, e := range sight.Entries {
			files = append(files, sandbox.File{Name: e.Path, Size: e.Size, Mode: e.Mode})
		}
		return files, err
	}
	box, release, err := s.workspaces.hold(ctx, workspace, false)
	if _, unused := errors.AsType[errNoWorkspace](err); unused && (dir == "." || dir == sandbox.WorkDir) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer release()
	return box.ListFiles(ctx, dir)
}
