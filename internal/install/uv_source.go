package install

import (
	"context"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

func (s *source) isWheel() bool { return strings.HasSuffix(s.archive, ".whl") }

// study unpacks a source distribution, and finds the project in it.
func (u uv) study(ctx context.Context, s *source) error {
	if s.isWheel() {
		return nil
	}
	if !s.Git {
		unpack := []string{"-I", "-S", "-c", "import shutil, sys; shutil.unpack_archive(*sys.argv[1:])", s.archive, s.work.tree}
		if err := s.work.run(ctx, step{name: "python", program: s.work.python.program, args: unpack, remedy: "check that the URL leads to a source distribution"}); err != nil {
			return err
		}
	}
	t, err := rooted(s.work.tree)
	if err != nil {
		return err
	}
	defer t.Close()
	if top := t.glob("*"); !s.Git && len(top) == 1 && plainWord(top[0]) {
		s.Folder = path.Join(top[0], s.Folder)
	}
	if !t.isFile(path.Join(s.Folder, "pyproject.toml")) && !t.isFile(path.Join(s.Folder, "setup.py")) {
		return fault.New(fault.ExitFailed, "not_a_package", "%s has no pyproject.toml or setup.py", s.Source).
			Fix("check its address; for a folder of a repository, add #subdirectory=FOLDER")
	}
	var project struct {
		System struct{ Requires *[]string } `toml:"build-system"`
	}
	data, _ := t.metadata(path.Join(s.Folder, "pyproject.toml"))
	if s.tools = []string{"setuptools", "wheel"}; toml.Unmarshal(data, &project) == nil && project.System.Requires != nil {
		s.tools = *project.System.Requires
	}
	for _, tool := range s.tools {
		name := tool[:strings.IndexAny(tool+" ", " [<>=!~;@(")]
		if !plainWord(name) || strings.ContainsAny(tool, "\r\n\\") || strings.Contains(tool, " -") {
			return unsafe("pyproject.toml", "names a build requirement that is none")
		}
		if s.needs == "" {
			s.needs = name
		}
	}
	return nil
}

// pack makes a source one wheel, and the line's package that wheel.
func (u uv) pack(ctx context.Context, j *job, s *source) error {
	ending := ""
	if !s.isWheel() {
		if err := u.buildWheel(ctx, s); err != nil {
			return err
		}
		ending = ".whl"
	}
	if err := j.take(s, ending); err != nil {
		return err
	}
	parts := strings.Split(filepath.Base(s.archive), "-")
	if len(parts) < 5 {
		return unsafe(filepath.Base(s.archive), "is not named as a wheel is")
	}
	s.Name, s.Version = launcher.Normalize(parts[0]), parts[1]
	j.packages[s.at] = launcher.Package{Name: s.Name, Extras: j.packages[s.at].Extras, Version: " @ " + j.wheelURL(s)}
	return nil
}

func (j *job) wheelURL(s *source) string {
	return (&url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(j.inside(s.archive)))}).String()
}

// buildWheel runs the source's own build, without which there is nothing to
// install. Its tools are fetched first, and only with scripts on does it see the index.
func (u uv) buildWheel(ctx context.Context, s *source) error {
	work := s.work
	tools, err := work.give("tools.txt", strings.Join(s.tools, "\n")+"\n")
	if err != nil {
		return err
	}
	venv := filepath.Join(work.scratch, "tools")
	build := []string{"build", "--wheel", "--quiet", "--out-dir", filepath.Join(work.scratch, "out"), filepath.Join(work.tree, s.Folder)}
	commands := [][]string{build}
	if !u.server.Install.Scripts {
		commands = [][]string{
			{"venv", "--quiet", "--no-project", "--clear", venv},
			{"pip", "install", "--quiet", "--python", venv, "--requirement", tools},
			append(build, "--offline", "--no-build-isolation", "--python", venv),
		}
	}
	work.say("building %s", s.Source)
	for _, args := range commands {
		step, err := u.step(work, args...)
		if err != nil {
			return err
		}
		step.env["UV_CACHE_DIR"] = filepath.Join(work.scratch, "cache")
		step.via, step.remedy = work.allowed(), "the build has no index; if it needs one, set install.scripts: true"
		if args[0] == "pip" || u.server.Install.Scripts {
			u.connect(&step)
		}
		if err := work.run(ctx, step); err != nil {
			return err
		}
	}
	return nil
}
