package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/image/dockerrun"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// translateDocker replaces a docker run line by what it names. Its faults stop
// this server alone, as a client's file may hold lines that only the client runs.
func (d *draft) translateDocker() {
	if d.Isolation == manifest.Process {
		return
	}
	line, err := dockerrun.Parse(d.Command)
	if line == nil && err == nil {
		return
	}
	at := place{d.given["command"].line, d.Name}
	sound := len(d.problems)
	if err == nil {
		err = d.takeLine(line, at)
	}
	d.fail(nil, at, err)
	d.situational, d.problems = append(d.situational, d.problems[sound:]...), d.problems[:sound]
}

func (d *draft) takeLine(line *dockerrun.Line, at place) error {
	if d.has("image") {
		return errors.New("there is both an image and a line that runs one; keep one")
	}
	if user, _, _ := strings.Cut(line.User, ":"); line.User != "" && (user != strconv.Itoa(os.Getuid()) || user == "0") {
		return errors.New("--user can't be honoured: a server never runs as root, and its files are written as yours; leave it out")
	}
	d.Command, d.inFile = nil, false
	d.set([]string{"image"}, line.Image, at)
	d.Container.Dir, d.Container.Pull, d.Container.Verbatim = line.Dir, line.Pull, true
	switch {
	case line.Entrypoint == nil:
		d.Container.Args = line.Args
	case *line.Entrypoint == "":
		d.Command = line.Args
	default:
		d.Command = append([]string{*line.Entrypoint}, line.Args...)
	}
	for _, s := range line.Settings {
		if !d.has(s.Key) || s.Key == "isolation" && d.Isolation == manifest.Auto {
			d.set(strings.Split(s.Key, "."), s.Value, place{at.line, at.label + ": " + s.Flag})
		} else if s.Key == "network.mode" && d.Network.Mode != manifest.None || s.Key == "isolation" && d.Isolation != manifest.GVisor {
			return fmt.Errorf("%s on the line contradicts %s; keep one", s.Flag, s.Key)
		}
	}
	if err := d.takeVariables(line.Env, place{at.line, at.label + ": -e"}); err != nil {
		return err
	}
	return d.takeMounts(line.Mounts)
}

// takeVariables passes what -e names. A name that is also a secret stays one.
func (d *draft) takeVariables(pairs []string, at place) error {
	var named []string
	for _, pair := range pairs {
		name, value, set := strings.Cut(pair, "=")
		if err := checkVariable(name); err != nil {
			return fmt.Errorf("-e: %w", err)
		}
		named = append(named, name)
		if _, inEnv := d.Env[name]; set {
			d.set([]string{"env", name}, value, at)
		} else if !inEnv && d.secrets[name] == nil {
			d.set([]string{"pass_env"}, name, at)
		}
	}
	// A client gives its env to the engine's client, which passes on only what -e names.
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		if !d.foreign || d.given["env."+name].line == 0 || slices.Contains(named, name) {
			continue
		}
		if slices.Contains([]string{"DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION"}, name) {
			return fmt.Errorf("env.%s can't be honoured: one engine runs all servers; set it in Bulkhead's own environment", name)
		}
		delete(d.Env, name)
	}
	return nil
}

func (d *draft) takeMounts(mounts []manifest.Mount) (err error) {
	base := d.argumentBase()
	for _, m := range mounts {
		d.noteTenantPath(m.Source, base)
		if m.Source, err = d.caller.path(m.Source, base); err != nil {
			return fmt.Errorf("the mount at %s: %w", quote(m.Target), err)
		}
		switch {
		case m.Source != m.Target:
			d.Filesystem.Mounts = append(d.Filesystem.Mounts, m)
		case m.Writable:
			_ = d.addTo(&d.Filesystem.Write, m.Source, nil)
		default:
			_ = d.addTo(&d.Filesystem.Read, m.Source, nil)
		}
	}
	return nil
}

func parseImage(s string) (string, error) {
	if err := image.CheckRef(s); err != nil {
		return "", fmt.Errorf("%s %w", quote(s), err)
	}
	return s, nil
}

// readImages reads the defaults at the top of the file.
func (c *Config) readImages(ps *problems, p pair) {
	ref := func(to *string) field {
		return ps.scalar(func(s string) (err error) { *to, err = parseImage(s); return err })
	}
	ps.record(p, "images", nil, fields{"node": ref(&c.images.Node), "python": ref(&c.images.Python)})
}

// imageName names a server after its image: the last part, with the one before if that alone says nothing.
func imageName(ref string) string {
	repository := image.Repository(ref)
	if owner := path.Base(path.Dir(repository)); owner != "." {
		return slug(packageName("@" + owner + "/" + path.Base(repository)))
	}
	return slug(repository)
}
