package store

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Layer is what an image gains over its base.
type Layer struct {
	// Name tells this work from any other that may be going on.
	Name string
	// Files is a folder of the host's, which becomes Target.
	Files, Target string
	Labels        map[string]string
	Env, Command  []string
}

// Extend returns the id of a new image. It goes through a container that never
// starts, since a build would run the base's ONBUILD lines unconfined.
func (s *Store) Extend(ctx context.Context, base *Image, layer Layer) (string, error) {
	name := "bulkhead-bake-" + layer.Name
	remove := func() { _, _ = s.Output(context.WithoutCancel(ctx), "rm", "--force", "--volumes", name) }
	remove() // what a killed Bulkhead left
	defer remove()
	args := []string{"create", "--name=" + name, "--network=none", "--pull=never"}
	// Engines add their own proxies to a container, passwords and all, and a commit would keep them.
	for _, variable := range []string{"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"} {
		args = append(args, "--env="+variable+"=", "--env="+strings.ToUpper(variable)+"=")
	}
	for _, pair := range layer.Env {
		args = append(args, "--env="+pair)
	}
	for _, key := range slices.Sorted(maps.Keys(layer.Labels)) {
		args = append(args, "--label="+key+"="+layer.Labels[key])
	}
	if _, err := s.move(ctx, nil, slices.Concat(args, []string{"--", base.ID}, layer.Command)...); err != nil {
		return "", err
	}

	archive, w := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := pack(w, layer.Files, strings.TrimPrefix(layer.Target, "/"))
		w.CloseWithError(err)
		packed <- err
	}()
	_, err := s.move(ctx, archive, "cp", "-", name+":/")
	archive.Close()
	if err = cmp.Or(err, <-packed); err != nil {
		return "", err
	}
	return s.move(ctx, nil, "commit", name)
}

// pack follows no symlink, and keeps of a file's mode only whether it is executable.
func pack(w io.Writer, dir, target string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	archive := tar.NewWriter(w)
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, packFile(archive, root, name, path.Join(target, name)))
	})
	return cmp.Or(err, archive.Close())
}

func packFile(archive *tar.Writer, root *os.Root, name, as string) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	// Python's bytecode is valid only beside a source of the same time.
	h := &tar.Header{Name: as, Mode: 0o755, ModTime: info.ModTime().Truncate(1e9)}
	switch {
	case info.IsDir():
		h.Typeflag = tar.TypeDir
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := root.Readlink(name)
		if err != nil {
			return err
		}
		h.Typeflag, h.Linkname = tar.TypeSymlink, filepath.ToSlash(link)
	case info.Mode().IsRegular():
		// Windows keeps no such bit.
		if h.Size = info.Size(); info.Mode()&0o100 == 0 && runtime.GOOS != "windows" {
			h.Mode = 0o644
		}
	default:
		return fmt.Errorf("%q is not a file, folder or symlink", name)
	}
	if err := archive.WriteHeader(h); err != nil || h.Size == 0 {
		return err
	}
	f, err := root.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(archive, f)
	return err
}
