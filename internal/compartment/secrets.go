package compartment

import (
	"context"
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/environ"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/secret"
)

// exposeSecrets puts the exposed secrets in env, and returns those that are files.
func (c *Compartment) exposeSecrets(ctx context.Context, m *manifest.Manifest, env environ.Env) (map[string]string, error) {
	files := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		s := m.Secrets[name]
		if !s.Expose {
			continue
		}
		value, err := c.secrets[name].Get(ctx)
		if err != nil {
			return nil, err
		}
		if !s.AsFile {
			env[name] = value
			continue
		}
		its, variables := secret.Files(name, s.From, value)
		maps.Copy(files, its)
		maps.Copy(env, variables)
	}
	return files, nil
}

// fillInSecrets gives each mention of a secret, in args and in the manifest's
// own variables, what the secret's variable holds. It comes last, so that the
// result reaches only the guest's channel.
func (c *Compartment) fillInSecrets(m *manifest.Manifest, args []string, env environ.Env) []string {
	if len(m.Secrets) == 0 {
		return args
	}
	value := func(name string) (string, bool) {
		_, isSecret := m.Secrets[name]
		return env[name], isSecret
	}
	for name, written := range m.Env {
		if env[name] == written {
			env[name] = manifest.ExpandSecrets(written, value)
		}
	}
	for i, arg := range args {
		args[i] = manifest.ExpandSecrets(arg, value)
	}
	for _, warning := range ArgumentWarnings(m) {
		c.notify(warning)
	}
	return args
}

// exposedInArguments lists the secrets whose real value is on the server's command line.
func exposedInArguments(m *manifest.Manifest) []string {
	return slices.DeleteFunc(sorted(manifest.SecretsIn(slices.Concat(m.Command, m.Container.Args)...)), func(name string) bool {
		return !m.Secrets[name].Expose || m.Secrets[name].AsFile
	})
}

// ArgumentWarnings says which secrets other users of this machine could read.
func ArgumentWarnings(m *manifest.Manifest) (warnings []string) {
	for _, name := range exposedInArguments(m) {
		warnings = append(warnings, name+" is in the server's own arguments, which ps may show to every user of this machine")
	}
	return warnings
}
