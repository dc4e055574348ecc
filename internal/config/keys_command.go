package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// shellSyntax is what keeps a line from being split at its spaces.
const shellSyntax = "\"'`\\|&;<>()*$"

func (d *draft) setCommand(_, value string) (err error) {
	if value = strings.TrimSpace(value); value == "" {
		return errors.New("is empty")
	}
	if first, _, spaced := strings.Cut(value, " "); spaced && !strings.ContainsAny(first, `/\`) && !strings.Contains(first, projectVariable) {
		if !d.foreign || strings.ContainsAny(value, shellSyntax) {
			return errors.New("takes the program alone, since no shell splits it; put the rest in args")
		}
		value, d.args = first, append(strings.Fields(value)[1:], d.args...)
	}
	if d.program, err = d.caller.expand(value); strings.Contains(d.program, "/") && !filepath.IsAbs(d.program) {
		d.program = d.fromConfig(d.program)
	}
	d.noteTenantWord(value, d.program)
	return err
}

func (d *draft) addArg(_, value string) error {
	arg, err := d.caller.expand(value)
	if first, _, _ := strings.Cut(filepath.ToSlash(arg), "/"); first == "." || first == ".." {
		arg = d.fromConfig(arg)
	}
	d.noteTenantWord(value, arg)
	d.args = append(d.args, arg)
	return err
}

// fromConfig takes a relative path from the config's folder, so that what runs
// doesn't depend on where a client starts. A client's own file means the folder
// that it starts the server in, unless it names none and the path is beside it.
func (d *draft) fromConfig(path string) string {
	full := filepath.Join(d.base, path)
	if _, err := os.Lstat(full); err != nil && d.Image != "" {
		return path // it is the image's
	}
	if d.foreign {
		if info, err := os.Stat(full); err != nil || info.IsDir() || d.Dir != d.caller.Dir {
			return path
		}
	}
	return full
}

// command joins program and args, and anchors an interpreter's script.
func (d *draft) command() []string {
	if interprets(stem(d.program)) {
		if file := script(d.args); file != "" && stem(file) != filepath.Base(file) && !filepath.IsAbs(file) && !strings.Contains(file, ":") {
			d.args[slices.Index(d.args, file)] = d.fromConfig(file)
		}
	}
	return append([]string{d.program}, d.args...)
}

func (d *draft) setEnv(name, value string) (err error) {
	if err := checkVariable(name); err != nil {
		return err
	}
	if d.inFile {
		if inner, ok := strings.CutPrefix(value, "${"); ok && strings.Index(inner, "}") == len(inner)-1 && value != projectVariable && !strings.HasPrefix(value, manifest.SecretPrefix) {
			return errors.New("variables are not expanded here; name it under pass_env or secrets")
		}
		value, err = d.caller.expand(value)
	}
	if d.Env == nil {
		d.Env = map[string]string{}
	}
	d.Env[name] = value
	return err
}
