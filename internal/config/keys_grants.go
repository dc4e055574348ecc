package config

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/secret"
)

const agentVariable = "SSH_AUTH_SOCK"

func grantKeys() []key {
	return []key{
		// A repository is a write grant too, so that whatever limits those limits it.
		{"filesystem.git", many, local, func(d *draft, _, value string) error {
			path, err := d.path(value)
			return d.addTo(&d.Filesystem.Git, path, d.addTo(&d.Filesystem.Write, path, err))
		}},
		{"sockets", many, local, (*draft).addSocket},
		{"dev", one, local, (*draft).setDev},
		{"secrets.*.as_file", one, local, func(d *draft, name, value string) (err error) {
			d.secret(name).AsFile, err = parseBool(value)
			return err
		}},
	}
}

func namesAgent(value string) bool {
	return value == "$"+agentVariable || value == "${"+agentVariable+"}"
}

// addSocket takes ssh-agent's by its variable too, since its path changes at each login.
func (d *draft) addSocket(_, value string) error {
	if namesAgent(value) {
		if value = os.Getenv(agentVariable); d.caller.anyProject {
			value = filepath.Join(d.caller.Dirs.State, agentVariable)
		} else if !filepath.IsAbs(value) {
			return situationalError{errors.New(agentVariable + " is not set; set it where Bulkhead is started, such as in the client's env")}
		}
	}
	if strings.HasPrefix(value, "@") {
		return errors.New("an abstract socket belongs to the host's network, which no sandbox shares; name a socket's file")
	}
	path, err := d.path(strings.TrimPrefix(value, "unix://"))
	return d.addTo(&d.Sockets, path, err)
}

// setDev takes a switch, or the folder to start in, for a client that starts anywhere.
func (d *draft) setDev(_, value string) (err error) {
	if d.Dev, err = parseBool(value); err == nil {
		return nil
	}
	if !strings.ContainsAny(value, `/\.~$`) {
		return errors.New("takes true, false or the path of the project's folder")
	}
	dir, err := d.path(value)
	if err == nil {
		d.Dev, d.Dir = true, dir
	}
	return err
}

// fileSecret translates the flags that hand over a file.
func (f Flag) fileSecret(value string) ([]change, error) {
	switch f.Name {
	case "aws-profile":
		return []change{{f.Name, []string{"secrets", secret.AWSCredentials, "from"}, "aws:" + value}}, nil
	case "kube-context":
		return []change{{f.Name, []string{"secrets", secret.Kubeconfig, "from"}, "kube:" + value}}, nil
	}
	name, path, ok := strings.Cut(value, "=")
	if !ok {
		return nil, errors.New("takes a variable's name and a file, as in GOOGLE_APPLICATION_CREDENTIALS=key.json")
	}
	return []change{{f.Name, []string{"secrets", name, "from", "file"}, path}, {f.Name, []string{"secrets", name, "as_file"}, "true"}}, checkSecretName(name)
}

// finishFileSecret marks a secret that is a file as exposed. It reports false if it has refused it.
func (d *draft) finishFileSecret(at string, s *manifest.Secret) bool {
	whole := s.From.Kind == manifest.FromAWS || s.From.Kind == manifest.FromKube
	switch {
	case !whole && !s.AsFile:
		return true
	case d.Remote != nil:
		d.refuse(at, "is a file, which a remote server can't be given; remove it")
	case d.has(at+".as_file") && !s.AsFile, d.has(at+".expose") && !s.Expose, d.has(at + ".hosts"), s.Header != "", s.Query != "", s.Format != "":
		d.refuse(at, "is a file, which the server gets as it is and which can't be brokered; leave only from and as_file, and allow its hosts under network.allow")
	default:
		s.AsFile, s.Expose = true, true
		return true
	}
	return false
}

// checkMentions refuses a ${secret:NAME} that would be passed on as it stands.
func (d *draft) checkMentions() {
	words := slices.Concat(d.Command, d.Container.Args, slices.Collect(maps.Values(d.Env)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(manifest.SecretsIn(words...)))) {
		if d.secrets[name] == nil {
			d.problems.add(d.given["command"].line, "%s: ${secret:…} names %s, which is not one of its secrets; add it under secrets, or with --secret or --expose-secret", d.Name, quoteKey(name))
		}
	}
	if len(d.Command) > 0 && manifest.SecretsIn(d.Command[0]) != nil {
		d.problems.add(d.given["command"].line, "%s: a secret can be an argument, but not the program", d.Name)
	}
}
