package program

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// uvRun uses the project's own environment as it is. If there is none, uv makes one in the private home.
func (r *resolver) uvRun(argv []string, project string, dev Dev) error {
	r.HomeEnv = map[string]string{"UV_CACHE_DIR": ".cache/uv", "PYTHONPYCACHEPREFIX": ".cache/python"}
	r.suggest(dev, "UV_PYTHON_DOWNLOADS=never", "UV_NO_PROGRESS=1")
	if dev.Offline {
		r.suggest(dev, "UV_OFFLINE=1")
	}
	if r.venv(filepath.Join(project, ".venv", "bin", "python")) {
		r.suggest(dev, "UV_NO_SYNC=1")
		return r.tool(argv)
	}
	r.HomeEnv["UV_PROJECT_ENVIRONMENT"] = ".cache/uv-project"
	// Either way, uv doesn't try to write the lock file.
	if isFile(project, "uv.lock") && !slices.Contains(argv, "--locked") {
		r.suggest(dev, "UV_FROZEN=1")
	} else if !isFile(project, "uv.lock") && isFile(project, "pyproject.toml") {
		argv = slices.Insert(slices.Clone(argv), slices.Index(argv, "run")+1, "--isolated")
	}
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(r.home, ".local", "share"))
	if pythons := cmp.Or(os.Getenv("UV_PYTHON_INSTALL_DIR"), filepath.Join(data, "uv", "python")); UVPython(pythons, "3") != "" {
		r.needBelow(pythons, "cpython-*", "pypy-*")
		r.suggest(dev, "UV_PYTHON_INSTALL_DIR="+pythons)
	}
	r.helper("python3")
	return r.tool(argv)
}
