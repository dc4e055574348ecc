package testbed

import (
	"archive/tar"
	"debug/elf"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Rootfs is what an image holds besides BusyBox.
type Rootfs struct {
	// Programs are this machine's. They go to /usr/local/bin, with the libraries that they load.
	Programs []string
	// Trees maps places in the image to files or folders of this machine.
	Trees map[string]string
	// Files maps places to content, which anyone may execute; Links maps places to targets.
	Files, Links map[string]string
}

// The images that Need makes.
const (
	BusyBoxImage = "bulkhead-test/busybox"
	// NodeImage has this machine's node and curl.
	NodeImage = "bulkhead-test/node"
)

var imported sync.Map

// Need imports BusyBoxImage or NodeImage unless the engine has it, and returns its name.
func (e *Engine) Need(t testing.TB, image string) string {
	t.Helper()
	once, _ := imported.LoadOrStore(e.dir+image, new(sync.Once))
	once.(*sync.Once).Do(func() {
		if e.exited == nil && e.Command("image", "inspect", image).Run() == nil {
			return // an isolated test's first process has done it
		}
		e.Import(t, image, map[string]Rootfs{NodeImage: {Programs: []string{"node", "curl"}}}[image])
	})
	return image
}

// Import makes an image without a registry. Changes are a Dockerfile's instructions, such as "USER 7".
func (e *Engine) Import(t testing.TB, image string, root Rootfs, changes ...string) {
	t.Helper()
	file, err := os.CreateTemp(e.dir, "image-*.tar")
	Must(t, err)
	defer os.Remove(file.Name())
	defer file.Close()
	root.pack(t, file)
	args := []string{"import"}
	for _, change := range changes {
		args = append(args, "--change", change)
	}
	e.Run(t, append(args, file.Name(), image)...)
}

func (root Rootfs) pack(t testing.TB, to io.Writer) {
	a := archive{t, tar.NewWriter(to), map[string]bool{"/": true}}
	a.add("/tmp", tar.Header{Typeflag: tar.TypeDir, Mode: 0o1777}, nil)
	for place, content := range root.Files {
		a.add(place, tar.Header{Mode: 0o755, Size: int64(len(content))}, strings.NewReader(content))
	}
	for place, target := range root.Links {
		a.link(place, target)
	}
	for place, from := range root.Trees {
		a.tree(place, from)
	}
	for _, name := range root.Programs {
		a.program("/usr/local/bin/"+filepath.Base(name), Tool(t, name))
	}
	a.program("/bin/busybox", Tool(t, "busybox"))
	for _, applet := range strings.Fields(Finish(t, exec.Command("busybox", "--list")).Want(t, 0).Stdout) {
		a.link("/bin/"+applet, "busybox")
	}
	a.link("/usr/bin/env", "/bin/busybox")
	Must(t, a.Close())
}

// archive keeps the first file that is added at each place.
type archive struct {
	t testing.TB
	*tar.Writer
	has map[string]bool
}

func (a archive) add(place string, header tar.Header, content io.Reader) {
	if a.has[place] {
		return
	}
	a.has[place] = true
	a.add(path.Dir(place), tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}, nil)
	header.Name = place[1:]
	Must(a.t, a.WriteHeader(&header))
	if content != nil {
		_, err := io.Copy(a, content)
		Must(a.t, err)
	}
}

func (a archive) link(place, target string) {
	a.add(place, tar.Header{Typeflag: tar.TypeSymlink, Linkname: target, Mode: 0o777}, nil)
}

func (a archive) file(place, from string) {
	f, err := os.Open(from)
	Must(a.t, err)
	defer f.Close()
	info, err := f.Stat()
	Must(a.t, err)
	a.add(place, tar.Header{Mode: int64(info.Mode().Perm() | 0o444), Size: info.Size()}, f)
}

func (a archive) program(place, from string) {
	a.file(place, from)
	// ldd doesn't name the loader of a program that has one and no libraries.
	if binary, err := elf.Open(from); err == nil {
		defer binary.Close()
		for _, segment := range binary.Progs {
			if segment.Type == elf.PT_INTERP {
				name, err := io.ReadAll(segment.Open())
				Must(a.t, err)
				loader := strings.TrimRight(string(name), "\x00")
				a.file(loader, loader)
			}
		}
	}
	libraries, _ := exec.Command("ldd", from).Output() // it fails on a static program
	for _, word := range strings.Fields(string(libraries)) {
		if filepath.IsAbs(word) {
			a.file(path.Clean(word), word)
		}
	}
}

func (a archive) tree(place, from string) {
	from, err := filepath.EvalSymlinks(from)
	Must(a.t, err)
	Must(a.t, filepath.WalkDir(from, func(file string, d fs.DirEntry, err error) error {
		switch at := place + strings.TrimPrefix(file, from); {
		case err != nil:
		case d.IsDir():
			a.add(at, tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}, nil)
		case d.Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(file)
			a.link(at, target)
		default:
			a.file(at, file)
		}
		return err
	}))
}
