package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/text"
)

// interpreter is the Python of a new environment.
type interpreter struct {
	Path, Version string
	// UV is an image's. If it has none, Index is pip's own default.
	UV, Index string

	program program.Program
}

// pythonAsked is empty if any will do, and for a line that is not Python's.
func (r *request) pythonAsked() string {
	if r.line.Ecosystem != launcher.Python {
		return ""
	}
	return cmp.Or(r.line.Python, r.user.Env["UV_PYTHON"])
}

// prepare chooses the interpreter. Asking uv would mean running each candidate
// on the host, so its order is followed here: its own Pythons first, then the
// machine's, then a download.
func (u uv) prepare(ctx context.Context, j *job) (err error) {
	least := ""
	if j.pinned != nil {
		least = j.pinned.Python
	}
	switch asked := u.pythonAsked(); {
	case u.in != nil:
		err = u.survey(ctx, j)
	case asked != "" || least == "":
		err = u.adopt(ctx, j, cmp.Or(asked, "3"))
	default:
		// The pin's own version is best, and a later one that is here beats a download.
		if _, missing := u.findPython(least); missing != nil {
			if _, missing := u.findPython("3"); missing == nil && u.adopt(ctx, j, "3") == nil && !older(j.python.Version, least) {
				return nil
			}
		}
		err = u.adopt(ctx, j, least)
	}
	if err == nil && older(j.python.Version, least) {
		return fault.New(fault.ExitFailed, "python_too_old", "%s is pinned for Python %s or later, and this is %s", u.specs()[0], least, text.Line(j.python.Version)).
			Fix("use such a Python, or a person can resolve it for this one with: %s", HowToUpdate(u.server))
	}
	return err
}

func (u uv) adopt(ctx context.Context, j *job, request string) error {
	found, err := u.findPython(request)
	if version := cmp.Or(pythonVersion(request), "3"); err != nil && isVersion(version) {
		if downloaded, failed := u.downloadPython(ctx, j, version); downloaded != "" || failed != nil {
			found, err = downloaded, failed
		}
	}
	if err != nil {
		return err
	}
	// The real file, so that an active virtual environment plays no part.
	python := &interpreter{}
	if python.Path, err = filepath.EvalSymlinks(found); err != nil {
		return err
	}
	if python.program, err = u.caller.Resolve([]string{python.Path}); err != nil {
		return err
	}
	j.python = python
	python.Version, err = j.ask(ctx, step{name: "python", program: python.program, args: []string{"-I", "-S", "-c", "import sys; print(*sys.version_info[:3], sep='.')"}})
	return err
}

func isVersion(s string) bool { return strings.Trim(s, "0123456789.") == "" }

// minor is the 3.12 of 3.12.4.
func minor(version string) string {
	parts := strings.Split(version, ".")
	return strings.Join(parts[:min(2, len(parts))], ".")
}

// release is the numbers that an interpreter's version starts with, by which 3.14 and 3.14.0rc1 are alike.
func release(version string) (n [4]int) {
	_, _ = fmt.Sscanf(strings.TrimLeft(version, "=v"), "%d.%d.%d.%d", &n[0], &n[1], &n[2], &n[3])
	return n
}

func older(version, than string) bool {
	a, b := release(version), release(than)
	return slices.Compare(a[:], b[:]) < 0
}

// pythonNeeded reads, from uv's refusal, a later Python than the job's that a package takes.
func (j *job) pythonNeeded(err error) string {
	if err == nil {
		return ""
	}
	for _, rest := range strings.Split(strings.ReplaceAll(err.Error(), "Python >=", "Python>="), "Python>=")[1:] {
		if least := minor(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789."))]); older(j.python.Version, least) {
			return least
		}
	}
	return ""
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
	if !isVersion(version) {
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
