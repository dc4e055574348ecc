// Package dockerrun reads the command lines of docker run and podman run. Such
// a line is understood or refused, and never executed as it stands.
package dockerrun

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Line is what a line asks for.
type Line struct {
	Image string
	// Entrypoint is nil if the image's own applies, and empty if it is switched off.
	Entrypoint *string
	Args       []string
	// Env holds NAME and NAME=VALUE, in the line's order.
	Env []string
	// Mounts have their sources as they were written.
	Mounts []manifest.Mount
	Dir    string
	Pull   manifest.Pull
	// User is as it was written, if it was.
	User string
	// Settings are what the config has keys for.
	Settings []Setting
}

// Setting is a flag in the config's terms.
type Setting struct{ Flag, Key, Value string }

// Parse returns nil, and no error, if argv is not such a line.
func Parse(argv []string) (*Line, error) {
	if len(argv) == 0 {
		return nil, nil
	}
	engine := image.Launcher(argv[0])
	if engine != "docker" && engine != "podman" {
		return nil, nil
	}
	args, global, ok := afterRun(argv[1:])
	if !ok {
		return nil, nil
	}
	line := &Line{}
	var err error = cannot(global, "it is for the engine's client").Fix("leave it out; DOCKER_HOST or CONTAINER_HOST in Bulkhead's own environment chooses the engine")
	if global == "" {
		err = line.read(args)
	}
	if err != nil {
		return nil, fault.From(err).Within(engine + " run")
	}
	return line, nil
}

// afterRun finds the subcommand, and the first of the client's options before it.
func afterRun(args []string) (rest []string, global string, ok bool) {
	switches := []string{"-D", "--debug", "--tls", "--tlsverify", "-r", "--remote", "--syslog"}
	for i := 0; i < len(args); i++ {
		switch name, _, joined := strings.Cut(args[i], "="); {
		case args[i] == "run":
			return args[i+1:], global, true
		case args[i] == "container":
		case len(name) < 2 || name[0] != '-':
			return nil, "", false
		default:
			if name[1] != '-' && len(name) > 2 {
				name, joined = name[:2], true
			}
			if global == "" {
				global = name
			}
			if !joined && !slices.Contains(switches, name) {
				i++
			}
		}
	}
	return nil, "", false
}

func refuse(format string, args ...any) *fault.Error {
	return fault.New(fault.ExitUsage, "docker_run_unsupported", format, args...)
}

func cannot(flag, why string) *fault.Error {
	return refuse("%s can't be honoured: %s", shown(flag), why)
}

func shown(word string) string { return text.Line(text.Cut(word, 200)) }

// read takes options up to the image's name, as the engines do.
func (l *Line) read(args []string) (err error) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		word := args[0]
		if args = args[1:]; word == "--" {
			break
		}
		if word[1] == '-' {
			name, value, joined := strings.Cut(word, "=")
			args, err = l.take(name, value, joined, args)
		} else {
			args, err = l.takeShort(word[1:], args)
		}
		if err != nil {
			return err
		}
	}
	if len(args) == 0 {
		return refuse("the line names no image").Fix("put one after the options")
	}
	l.Image, l.Args = args[0], args[1:]
	if err := image.CheckRef(l.Image); err != nil {
		// The word is not shown: after a slip in the options, it may be a token.
		return refuse("the first word after the options %w", err).Fix("check the name, and that each option and each value is a word of its own")
	}
	if l.Entrypoint != nil && *l.Entrypoint == "" && len(l.Args) == 0 {
		return refuse("--entrypoint is empty, and no command follows the image").Fix("name one of them")
	}
	return nil
}

// takeShort reads joined letters, of which the first that takes a value ends the run.
func (l *Line) takeShort(letters string, args []string) (_ []string, err error) {
	for letters != "" && err == nil {
		name, rest := "-"+letters[:1], letters[1:]
		value, equals := strings.CutPrefix(rest, "=")
		if o, _ := find(name); equals || o.set != nil {
			return l.take(name, value, rest != "", args)
		}
		args, err = l.take(name, "", false, args)
		letters = rest
	}
	return args, err
}

// take applies one option, and returns the words that are left.
func (l *Line) take(name, value string, joined bool, args []string) ([]string, error) {
	o, known := find(name)
	switch {
	case !known:
		return nil, unknown(name)
	case o.set == nil:
		if _, err := strconv.ParseBool(value); joined && err != nil {
			return nil, refuse("%s takes no value", name).Fix("leave the value out")
		}
		return args, nil
	case !joined && len(args) == 0:
		return nil, refuse("%s needs a value", name).Fix("give it one, or leave it out")
	case !joined:
		value, args = args[0], args[1:]
	}
	return args, o.set(l, name, value)
}
