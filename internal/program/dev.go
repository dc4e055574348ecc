package program

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// Dev is what InProject needs beyond the command line.
type Dev struct {
	// Env holds the variables that the person set, which stand.
	Env map[string]string
	// Offline is set if the sandbox has no network.
	Offline bool
	// Usual resolves the line as if there were no project.
	Usual func() (Program, error)
}

// ProjectTool returns go, uv, npm or npx if the line has that tool run something, and else nothing.
func ProjectTool(argv []string) string {
	if len(argv) < 2 {
		return ""
	}
	run := slices.Index(argv, "run")
	switch tool := strings.TrimSuffix(filepath.Base(argv[0]), ".exe"); {
	case tool == "npx", tool == "go" && run > 0, tool == "uv" && run > 0 && argv[run-1] != "tool", tool == "npm" && (run > 0 || argv[1] == "start"):
		return tool
	}
	return ""
}

// InProject is Resolve for a server that is being written. It starts in the
// caller's folder, and sees the project around that with the tools that build it.
func (c Caller) InProject(argv []string, dev Dev) (Program, error) {
	tool := ProjectTool(argv)
	r := newResolver(c)
	argv = slices.Clone(argv)
	start, err := r.follow(r.changeFolder(argv, map[string]string{"go": "-C", "uv": "--directory"}[tool]))
	if err != nil {
		return Program{}, err
	}
	r.caller.Dir = start
	project, err := r.ownProject(r.changeFolder(argv, map[string]string{"uv": "--project"}[tool]), tool)
	if err != nil {
		return Program{}, err
	}
	switch local := r.localCommand(argv, project); {
	case local != nil:
		err = r.command(local[0], local[1:], 0)
	case tool == "go":
		err = r.goRun(argv, project, dev)
	case tool == "uv":
		err = r.uvRun(argv, project, dev)
	default:
		r.Program, err = dev.Usual()
	}
	if err != nil {
		return Program{}, err
	}
	r.modulesAbove(start, project)
	// Shown as a part of the project, these lose their .env* and .git too.
	inside := func(path string) bool { return dirs.Within(path, project) }
	r.Projects = append(slices.DeleteFunc(r.Projects, inside), project)
	r.Runtime = slices.DeleteFunc(r.Runtime, func(path string) bool {
		target, err := filepath.EvalSymlinks(path)
		return err == nil && inside(path) && inside(target)
	})
	if r.Dir = start; !inside(start) {
		r.Dir = project
	}
	r.Identity = append([]string{"dev", r.Dir}, argv...)
	return r.Program, nil
}

// changeFolder returns the folder that an option names, or else the caller's. It makes the option's value absolute.
func (r *resolver) changeFolder(argv []string, option string) string {
	for i := 1; option != "" && i < len(argv) && argv[i] != "--"; i++ {
		if value, joined := strings.CutPrefix(argv[i], option+"="); joined {
			argv[i] = option + "=" + r.absolute(value)
			return r.absolute(value)
		} else if argv[i] == option && i+1 < len(argv) {
			argv[i+1] = r.absolute(argv[i+1])
			return argv[i+1]
		}
		// What follows the program to run is that program's.
		if word := argv[i]; word != "run" && !strings.HasPrefix(word, "-") && !strings.HasPrefix(argv[i-1], "-") {
			break
		}
	}
	return r.caller.Dir
}

// ownProject is the nearest project at or above dir, or the workspace that it is a member of, or else dir.
func (r *resolver) ownProject(dir, tool string) (string, error) {
	dir, err := r.follow(dir)
	if err != nil {
		return "", err
	}
	if r.shared(dir) || !isDir(dir) {
		return "", fault.New(fault.ExitUsage, "no_project", "dev would show the server all of %s, which is not one project's folder", dir).
			Fix("start it in the project's folder, or name that in the config, as in dev: ~/src/my-server")
	}
	marks := map[string]*language{"go": {markers: []string{"go.mod"}}, "uv": &pythonLanguage, "npx": &nodeLanguage, "npm": &nodeLanguage}[tool]
	project := ""
	for _, l := range []*language{marks, &nodeLanguage, &pythonLanguage} {
		if l != nil && (marks == nil || l == marks) {
			if found := r.projectOf(l, dir); len(found) > len(project) {
				project = found
			}
		}
	}
	if project == "" {
		return dir, nil
	}
	for above := filepath.Dir(project); !r.shared(above) && !r.widens(project, above); above = filepath.Dir(above) {
		if tool == "go" && isFile(above, "go.work") || tool == "uv" && strings.Contains(settings(above, "pyproject.toml"), "[tool.uv.workspace]") {
			return above, nil
		}
	}
	return project, nil
}

// localCommand returns the line as npx would run it, if the project has installed its command.
func (r *resolver) localCommand(argv []string, project string) []string {
	if ProjectTool(argv) == "npx" {
		argv = argv[1:]
		for len(argv) > 1 && listed("-y --yes --no --no-install --offline --prefer-offline -q --quiet --", argv[0]) {
			argv = argv[1:]
		}
	} else if _, err := r.find(argv[0]); err == nil {
		return nil
	}
	if strings.ContainsAny(argv[0], `/\`) {
		return nil
	}
	for dir := r.caller.Dir; dirs.Within(dir, project); dir = filepath.Dir(dir) {
		if bin := filepath.Join(dir, "node_modules", ".bin"); isFile(bin, argv[0]) {
			r.needOnPath(bin)
			return append([]string{filepath.Join(bin, argv[0])}, argv[1:]...)
		}
	}
	return nil
}

// tool resolves a build tool's own line.
func (r *resolver) tool(argv []string) error {
	path, err := r.find(argv[0])
	if err != nil {
		return err
	}
	return r.command(path, argv[1:], 0)
}

// suggest sets the variables that the person has not.
func (r *resolver) suggest(dev Dev, pairs ...string) {
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		if _, stated := dev.Env[name]; !stated {
			r.Env = append(r.Env, pair)
		}
	}
}
