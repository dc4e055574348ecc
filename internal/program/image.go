package program

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
)

// InImage is Resolve for a command that runs on an image's system folders. A
// bare name, a path in those folders and one that this machine lacks are the
// image's. Any other file is the host's, and is shown as Resolve would show it.
func (c Caller) InImage(id, arch string, argv []string) (Program, error) {
	if len(argv) == 0 || argv[0] == "" {
		return c.Resolve(argv)
	}
	r := newResolver(c)
	r.arch = arch
	if err := r.inImage(argv[0], slices.Clone(argv[1:]), 0); err != nil {
		return Program{}, err
	}
	if r.python.venv != "" {
		return Program{}, fault.NoSandbox("host_program", "%s runs from the virtual environment %s, which is built for this machine", argv[0], r.python.venv).
			Fix("start it as a package (uvx NAME), or name an image that holds it (--image)")
	}
	r.Image, r.Bin = id, nil
	return r.Program, nil
}

func (r *resolver) inImage(command string, args []string, depth int) (err error) {
	bare := !strings.ContainsAny(command, "/"+string(filepath.Separator))
	// A client's config often names an interpreter by its path on this machine.
	if tool := image.Launcher(command); !bare && languageOf(tool) != nil && isFile(r.absolute(command)) {
		r.venv(r.absolute(command))
		command, bare = tool, true
	}
	if _, err := os.Lstat(r.absolute(command)); !bare && !system(command) && (err == nil || !path.IsAbs(command)) {
		return r.hostFile(r.absolute(command), args, depth)
	}
	if bare {
		command = strings.TrimSuffix(strings.TrimSuffix(command, ".exe"), ".cmd")
	}
	name := command
	if lang := languageOf(command); lang != nil && depth == 0 {
		// The interpreter stands in a system folder, so that nothing of the host's is shown for it.
		interpreter := "/usr/bin/" + path.Base(command)
		if args, err = r.operands(lang, interpreter, interpreter, args); err != nil {
			return err
		}
		name = lang.name
	}
	if depth == 0 {
		r.Identity = append([]string{name}, args...)
	}
	r.Path, r.Args = command, append([]string{command}, args...)
	return nil
}

func (r *resolver) hostFile(file string, args []string, depth int) error {
	if _, err := r.findPath(file); err != nil {
		return err
	}
	target, err := r.follow(file)
	if err != nil {
		return err
	}
	r.Identity = append([]string{file}, args...)
	if line := readShebang(target); line != nil && depth == 0 {
		// Images keep their interpreters in other places than this machine does.
		r.Env = append(r.Env, line.env...)
		if err := r.inImage(path.Base(line.command), slices.Concat(line.args, []string{file}, args), depth+1); err != nil {
			return err
		}
		r.script(languageOf(line.command), file, target)
		return nil
	}
	if err := image.CheckProgram(target, r.arch); err != nil {
		return err
	}
	r.Runtime = appendNew(r.Runtime, file)
	r.Path, r.Args = target, append([]string{file}, args...)
	return nil
}
