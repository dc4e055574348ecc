package install

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// uvFolder is where uv is put, below the tree, if the image has none.
const uvFolder = "uv"

const describePython = `import json, os, platform, shutil, sys
uv, index = shutil.which("uv"), ""
if not uv:
    from pip._internal.models.index import PyPI
    index = PyPI.simple_url
print(json.dumps({"Path": os.path.realpath(sys.executable), "Version": platform.python_version(), "UV": uv, "Index": index}))`

// fetchUV has pip try each index in turn. pip takes a credential only in a URL,
// and the placeholder for one is known only inside.
const fetchUV = `import os, subprocess, sys
from urllib.parse import quote
for n, index in enumerate(sys.argv[2:]):
    user, password = (quote(os.environ.get(f"UV_INDEX_INDEX{n}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD"))
    env = dict(os.environ, PIP_CONFIG_FILE=os.devnull, PIP_INDEX_URL=index.replace("://", f"://{user}:{password}@", 1) if user else index)
    pip = [sys.executable, "-I", "-m", "pip", "install", "--quiet", "--no-input", "--no-cache-dir", "--disable-pip-version-check"]
    if subprocess.call(pip + ["--only-binary=:all:", "--no-deps", "--target", sys.argv[1], "uv"], env=env) == 0:
        sys.exit()
sys.exit(1)`

// survey asks the image for its Python.
func (u uv) survey(ctx context.Context, j *job) error {
	const remedy = "use an image with Python and either uv or pip: set images.python, or the server's image"
	s := step{name: "python3", program: toolIn(u.in.base, "python3"), args: []string{"-I", "-c", describePython}, remedy: remedy}
	out, err := j.output(ctx, s)
	if err != nil {
		return err
	}
	if json.Unmarshal([]byte(out), &j.python) != nil || j.python == nil || j.python.Path == "" {
		return fault.New(fault.ExitFailed, "install_failed", "the Python of the image %s gave no account of itself", u.in.ref).Fix(remedy)
	}
	j.python.program = toolIn(u.in.base, j.python.Path)
	if asked := pythonVersion(u.line.Python); asked != "" && !strings.HasPrefix(j.python.Version+".", asked+".") {
		return fault.New(fault.ExitUsage, "launcher_unsupported", "%s asks for Python %s, and the image %s has %s",
			u.line.Tool, text.Line(u.line.Python), u.in.ref, text.Line(text.Cut(j.python.Version, 40))).Fix("name an image with that Python (--image)")
	}
	return nil
}

// supply gives an image without uv the one that the user's index has.
func (u uv) supply(ctx context.Context, j *job) error {
	if u.in == nil || j.python.UV != "" {
		return nil
	}
	// A source's build sees other folders than these.
	for _, s := range j.sources {
		own := *j.python
		if s.work.python = &own; !s.isWheel() {
			if err := u.supply(ctx, s.work); err != nil {
				return err
			}
		}
	}
	folder := filepath.Join(j.tree, uvFolder)
	s := step{name: "pip install uv", program: toolIn(u.in.base, j.python.Path), env: map[string]string{}}
	u.connect(&s)
	s.args = slices.Concat([]string{"-I", "-c", fetchUV, folder}, u.config.URLs())
	s.remedy = "the image has no uv: put it on your index, or set images.python to an image that has it"
	j.python.UV = filepath.Join(folder, "bin", "uv")
	return j.run(ctx, s)
}
