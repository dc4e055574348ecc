package install

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/text"
)

// python chooses the interpreter of a new environment. Asking uv would mean
// running each candidate on the host, so its order is followed here: its own
// Pythons first, then the machine's.
func (u uv) python(j *job) (program.Program, error) {
	if u.in != nil {
		return toolIn(u.in.base, j.python.Path), nil
	}
	found, err := u.findPython(cmp.Or(u.line.Python, u.user.Env["UV_PYTHON"], "3"))
	if err != nil {
		return program.Program{}, err
	}
	// The real file, so that an active virtual environment plays no part.
	base, err := filepath.EvalSymlinks(found)
	if err != nil {
		return program.Program{}, err
	}
	return u.caller.Resolve([]string{base})
}

// pythonVersion is the 3.12 of python3.12, cpython@3.12 and their like.
func pythonVersion(request string) string {
	return strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(request, "c"), "python"), "@-=")
}

func (u uv) findPython(request string) (string, error) {
	if filepath.Base(request) != request {
		p, err := u.caller.Resolve([]string{request})
		return p.Path, err
	}
	version := cmp.Or(pythonVersion(request), "3")
	if strings.Trim(version, "0123456789.") != "" {
		return "", fault.New(fault.ExitUsage, "launcher_unsupported", "%s: the Python request %s can't be honoured", u.line.Tool, text.Line(text.Shell(request))).
			Fix("give a version such as 3.12, or an interpreter's path")
	}
	data := cmp.Or(u.user.Env["XDG_DATA_HOME"], filepath.Join(u.user.Home, ".local", "share"))
	if found := program.UVPython(cmp.Or(u.user.Env["UV_PYTHON_INSTALL_DIR"], filepath.Join(data, "uv", "python")), version); found != "" {
		return found, nil
	}
	found, err := u.caller.Find("python" + version)
	if parts := strings.Split(version, "."); err != nil && len(parts) == 3 {
		// A patch release is only told by its folder, as under pyenv.
		minor, _ := u.caller.Find("python" + parts[0] + "." + parts[1])
		if strings.Contains(minor, string(os.PathSeparator)+version+string(os.PathSeparator)) {
			return minor, nil
		}
	}
	if err != nil {
		e := fault.From(err)
		return "", fault.New(e.Exit, e.Code, "%s needs %s", u.line.Tool, e.Reason).Fix("install it, for instance with: uv python install %s", version)
	}
	return found, nil
}
