package program

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// maxInterpreters is how many #! lines may lead to one another, as in Linux.
const maxInterpreters = 4

// resolver builds one Program.
type resolver struct {
	Program
	caller Caller
	home   string   // empty if there is none
	homes  []string // for allHomes
	python python
	arch   string // the engine's, for a command in an image
	// imported counts the files shown for a script without a project.
	imported int
}

func newResolver(c Caller) *resolver {
	home, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(home) {
		home = dirs.AccountHome()
	}
	return &resolver{caller: c, home: home}
}

// command resolves an executable file, down to the binary that runs it.
func (r *resolver) command(path string, args []string, depth int) error {
	target, err := r.follow(path)
	if err != nil {
		return err
	}
	lang := languageOf(path)
	if lang != nil && depth == 0 {
		if args, err = r.operands(lang, path, target, args); err != nil {
			return err
		}
		r.Identity = append([]string{lang.name}, args...)
	} else if depth == 0 {
		r.Identity = append([]string{path}, args...)
	}
	r.venv(path)
	line := readShebang(target)
	if line == nil {
		r.binary(path, target)
		r.Path, r.Args = path, append([]string{path}, args...)
		return nil
	}
	if depth == maxInterpreters {
		return fault.New(fault.ExitNotFound, "bad_interpreter", "%s: its #! lines lead in a circle", path).Fix("name a real interpreter in its first line")
	}
	interpreter, err := r.find(line.command)
	if err != nil {
		e := fault.From(err)
		return fault.New(e.Exit, e.Code, "the interpreter of %s: %s", path, e.Reason).Fix("%s", e.Remedy)
	}
	if languageOf(interpreter) == nil && !system(interpreter) && r.widens(target, interpreter) {
		return fault.NoSandbox("writable_interpreter", "the server could rewrite %s, whose first line names %s, outside the grants", path, interpreter).
			Fix("if that is the interpreter you mean, put it before the script")
	}
	r.Env = append(r.Env, line.env...)
	if err := r.command(interpreter, slices.Concat(line.args, []string{path}, args), depth+1); err != nil {
		return err
	}
	r.script(languageOf(interpreter), path, target)
	return nil
}

// follow resolves symlinks. It refuses one that the server could have made in
// order to be shown what it leads to.
func (r *resolver) follow(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", fault.New(fault.ExitNotFound, "command_not_found", "%w", err).Fix("check the path")
	}
	if target == path || system(target) || len(r.caller.Write) == 0 {
		return target, nil
	}
	// Every virtual environment links to its base.
	if languageOf(target) == &pythonLanguage && executable(target) {
		return target, nil
	}
	for _, link := range linksTo(path) {
		if r.widens(link, target) {
			return "", fault.NoSandbox("writable_link", "%s is a symlink that the server could rewrite, and it leads out of the grants to %s", link, target).
				Fix("if that is the program you mean, name it by its real path")
		}
	}
	return target, nil
}

// linksTo lists the symlinks that are crossed on the way to path.
func linksTo(path string) (links []string) {
	way, _ := dirs.Trace(path, nil) // where it fails, so does the kernel
	for _, link := range way.Links {
		links = append(links, link.Path)
	}
	return links
}

// widens reports whether the server can write to from, and has no grant of to.
func (r *resolver) widens(from, to string) bool {
	return r.granted(from, r.caller.Write) && !r.granted(to, r.caller.Write) && !r.granted(to, r.caller.Read)
}

// granted knows that a grant of the home leaves out its dot-files.
func (r *resolver) granted(path string, grants []string) bool {
	return slices.ContainsFunc(grants, func(grant string) bool {
		target, err := filepath.EvalSymlinks(grant)
		return err == nil && dirs.Within(path, target) &&
			(!strings.HasPrefix(path, target+string(filepath.Separator)+".") || !slices.Contains(r.allHomes(), target))
	})
}

// need shows a file or folder, unless it is visible anyway.
func (r *resolver) need(path string) {
	if !system(path) && !slices.Contains(r.Runtime, path) {
		r.Runtime = append(r.Runtime, path)
	}
}

// needBelow shows what matches the patterns in dir, and does not lead out of it.
func (r *resolver) needBelow(dir string, patterns ...string) {
	for _, pattern := range patterns {
		for _, path := range glob(dir, pattern) {
			if target, err := filepath.EvalSymlinks(path); err == nil && target != dir && dirs.Within(target, dir) && !r.shared(target) {
				r.need(path)
			}
		}
	}
}

func (r *resolver) needProject(dir string) {
	if !system(dir) && !slices.Contains(r.Projects, dir) {
		r.Projects = append(r.Projects, dir)
	}
}

func (r *resolver) needOnPath(dir string) {
	if !system(dir) && !slices.Contains(r.Bin, dir) {
		r.Bin = append(r.Bin, dir)
	}
}

func (r *resolver) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(r.caller.Dir, path)
}
