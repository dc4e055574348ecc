package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Loose is a server's entry that is in no file yet.
type Loose struct{ alone *Config }

// NewLoose checks an entry, given as JSON, as it would stand in the user's config with the grants made.
func NewLoose(caller Caller, name string, entry []byte, grants []Grant) (*Loose, error) {
	c, err := compile(caller, caller.Dirs.ConfigFile(), fmt.Appendf(nil, `{"version": %d, "servers": {%q: %s}}`, version, name, entry))
	if err != nil {
		f := fault.From(err)
		return nil, fault.New(f.Exit, f.Code, "%s", strings.ReplaceAll(f.Reason, caller.Dirs.ConfigFile()+":1: ", ""))
	}
	if len(grants) > 0 {
		e, err := c.Grant(name, grants)
		if err != nil {
			return nil, err
		}
		c = e.after
		c.caller = caller
	}
	return &Loose{c}, nil
}

// Config is the text of a config with this server alone.
func (l *Loose) Config() []byte { return l.alone.data }

// Manifest compiles the server as if a client had started it in a project, with these values for ${env:NAME}.
func (l *Loose) Manifest(project string, env map[string]string) (*manifest.Manifest, error) {
	c := *l.alone
	c.caller.Dir, c.caller.env = project, env
	return c.Server(c.servers[0].name)
}

// Written is the entry in a form that only a change of its keys or values changes.
func (l *Loose) Written() string { return l.alone.Written(l.alone.servers[0].name) }

// Written is Loose.Written for a server of the file, whatever the case of its name. It is empty if there is none.
func (c *Config) Written(name string) string {
	for _, s := range c.servers {
		if strings.EqualFold(s.name, name) {
			return flow(s.entry.value, func(n *node) string { return strconv.Quote(n.text) })
		}
	}
	return ""
}

// Slug turns a client's name for a server into one that a config accepts, or into nothing.
func Slug(name string) string { return slug(name) }

// Insert adds the server to the user's config, and makes that file if need be.
func (l *Loose) Insert(ctx context.Context) error {
	s := l.alone.servers[0]
	markBare(l.alone.doc, s.entry.value)
	return rewrite(ctx, l.alone.caller, s.name, l.Written(), func(c *Config) (string, error) {
		if c.Written(s.name) != "" {
			return "", fmt.Errorf("it has a server %s already", s.name)
		}
		if c.foreign {
			return "", errors.New("it is in a client's form, where ours has a version and servers")
		}
		return c.doc.insert(c.serversAt, s.entry)
	})
}

// Delete takes a server out of the user's config.
func Delete(ctx context.Context, caller Caller, name string) error {
	return rewrite(ctx, caller, name, "", func(c *Config) (string, error) {
		s, err := c.find(name)
		if err != nil {
			return "", err
		}
		return c.doc.without(c.doc.root.get(c.serversAt[0]), s.entry)
	})
}

// rewrite saves a new text for the user's config, in which one server is written as want and the others as they were.
func rewrite(ctx context.Context, caller Caller, name, want string, edit func(*Config) (string, error)) error {
	file := caller.Dirs.ConfigFile()
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		if err := atomicfile.Write(file, nil); err != nil {
			return notSaved(file, err)
		}
	}
	unlock, err := lock(ctx, caller, file)
	if err != nil {
		return notSaved(file, err)
	}
	defer unlock()
	before, err := Load(caller, file)
	if err != nil {
		return err
	}
	source, err := edit(before)
	var after *Config
	if err == nil {
		after, err = compile(caller, file, before.doc.encoding.Encode(source))
	}
	differs := func(s server) bool { return s.name != name && before.Written(s.name) != after.Written(s.name) }
	if err == nil && (after.Written(name) != want || slices.ContainsFunc(slices.Concat(before.servers, after.servers), differs)) {
		err = errLayout
	}
	if err != nil {
		return fault.New(fault.ExitUsage, "config_not_editable", "%s is unchanged: %s", file, fault.From(err).Reason).Fix("make the change in an editor")
	}
	return replace(file, after.data)
}

// Isolation is a server's own, even if it can't start from here. It is empty if there is no such server.
func (c *Config) Isolation(name string) manifest.Isolation {
	if s, ok := c.sharedNamed(name); ok {
		return c.caller.shared().meaning(s, nil).Isolation
	}
	s, err := c.find(name)
	if err != nil {
		return ""
	}
	return c.meaning(s, nil).Isolation
}

// UsesStored reports whether any server but one reads a secret of the store.
func (c *Config) UsesStored(stored, but string) bool {
	return slices.ContainsFunc(c.servers, func(s server) bool {
		for _, secret := range c.meaning(s, nil).Secrets {
			if s.name != but && secret.From.Kind == manifest.FromKeyring && secret.From.Ref == stored {
				return true
			}
		}
		return false
	})
}
