package program

import (
	"path/filepath"
	"strings"
)

// python is what has been learnt of a Python interpreter.
type python struct {
	name string // such as python3.12
	venv string // empty outside a virtual environment
}

func (r *resolver) pythonPrefix(prefix string) {
	r.needBelow(prefix, "bin/python", "bin/python3", "lib64/python3*", "lib64/libpython3*")
	// A build of its own keeps OpenSSL, Tcl and the like beside the library.
	if !r.shared(prefix) && len(glob(prefix, "lib/python3*/os.py")) > 0 {
		r.needBelow(prefix, "lib", "share/terminfo")
	} else {
		r.needBelow(prefix, "lib/python3*", "lib/pypy3*", "lib/libpython3*")
	}
}

// venv shows the virtual environment whose bin folder holds path, if any.
func (r *resolver) venv(path string) bool {
	bin := filepath.Dir(path)
	if system(path) || filepath.Base(bin) != "bin" && filepath.Base(bin) != "Scripts" || !isFile(filepath.Dir(bin), "pyvenv.cfg") {
		return false
	}
	root, err := r.follow(filepath.Dir(bin))
	if err != nil || root == r.python.venv {
		return err == nil
	}
	r.python.venv = root
	r.needBelow(root, "pyvenv.cfg", "bin", "lib", "lib64", "share")
	r.needOnPath(bin)
	// The first is a link to the base; the second finds the base of a copy.
	home := setting(settings(root, "pyvenv.cfg"), "home")
	for _, base := range []string{filepath.Join(bin, "python"), filepath.Join(home, "python3")} {
		if target, err := r.follow(base); err == nil && filepath.IsAbs(base) && languageOf(target) == &pythonLanguage && executable(target) {
			r.binary(base, target)
		}
	}
	return true
}

// editable shows the project around the virtual environment, if that project
// is installed there by reference.
func (r *resolver) editable() {
	project := filepath.Dir(r.python.venv)
	if r.python.venv == "" || r.shared(project) || !hasMarker(project, &pythonLanguage) || r.widens(r.python.venv, project) {
		return
	}
	for _, pattern := range []string{"*.pth", "__editable__*.py"} {
		for _, file := range glob(r.python.venv, "lib/*/site-packages/"+pattern) {
			if strings.Contains(settings(file), project) {
				r.needProject(project)
				return
			}
		}
	}
}

// userSite shows what `pip install --user` installed for this interpreter.
func (r *resolver) userSite() {
	base := filepath.Join(r.home, ".local")
	site := filepath.Join(base, "lib", r.python.name, "site-packages")
	if r.python.venv == "" && r.home != "" && isDir(site) {
		r.need(site)
		r.Env = append(r.Env, "PYTHONUSERBASE="+base)
	}
}

// module shows the code behind `python -m name`.
func (r *resolver) module(name string) error {
	top, _, _ := strings.Cut(name, ".")
	if !isIdentifier(top) {
		return nil
	}
	base := filepath.Join(r.caller.Dir, top)
	for _, entry := range []string{filepath.Join(base, "__init__.py"), filepath.Join(base, "__main__.py"), base + ".py"} {
		if !isFile(entry) {
			continue
		}
		// Python looks in the folder where it starts, which may be another.
		r.Env = append(r.Env, "PYTHONPATH="+r.caller.Dir)
		if err := r.source(&pythonLanguage, entry); err != nil {
			return err
		}
		if dir, err := filepath.EvalSymlinks(r.caller.Dir); err == nil && filepath.Dir(entry) == base {
			r.sibling(dir, top)
		}
		return nil
	}
	r.editable()
	r.userSite()
	return nil
}

func isIdentifier(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(c rune) bool {
		return c != '_' && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')
	})
}
