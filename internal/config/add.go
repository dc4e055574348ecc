package config

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Entry is a server from a registry that no file holds yet.
type Entry struct {
	Name     string
	Settings []Setting
}

// Setting is one value of an Entry. It adds to a list, and replaces a single value.
type Setting struct {
	Path  []string
	Value string
}

// Set appends a setting.
func (e *Entry) Set(value string, path ...string) {
	e.Settings = append(e.Settings, Setting{path, value})
}

// NameFor derives a server's name from its name in a registry.
func NameFor(listed string) string {
	namespace, name, _ := strings.Cut(listed, "/")
	return slug(packageName("@" + namespace[strings.LastIndex(namespace, ".")+1:] + "/" + name))
}

// LoadOrEmpty is Load for a file that is about to be made if there is none.
func LoadOrEmpty(caller Caller, file string) (*Config, error) {
	cfg, err := Load(caller, file)
	if !errors.Is(err, fs.ErrNotExist) {
		return cfg, err
	}
	file, err = caller.path(file, caller.Dir)
	return &Config{File: file, caller: caller, missing: true}, err
}

// Vacant refuses a name that a new entry can't have.
func (c *Config) Vacant(name string) error {
	if err := checkName(name); err != nil {
		return fault.Usage("%w", err).Fix("choose a name with --name")
	}
	if s, ok := c.sharedNamed(name); ok {
		return fault.New(fault.ExitUsage, "name_taken", "the machine policy has a server called %s already", s.name).Fix("choose another name with --name")
	}
	if slices.ContainsFunc(c.servers, func(s server) bool { return strings.EqualFold(s.name, name) }) {
		return fault.New(fault.ExitUsage, "name_taken", "%s has a server called %s already", c.File, name).Fix("choose another name with --name, or remove that entry")
	}
	return nil
}

// With returns the entry with grants written into it.
func (c *Config) With(e Entry, grants []Grant) (_ Entry, err error) {
	grants, e.Settings = slices.Clone(grants), slices.Clone(e.Settings)
	for i, g := range grants {
		if grants[i], err = c.anchored(g); err != nil {
			return e, fault.Usage("--%s: %w", g.Flag, err)
		}
	}
	cs, ps := changes(grants)
	for _, change := range cs {
		e.Set(change.value, change.path...)
	}
	return e, ps.err(c.File)
}

func (e Entry) node() *node {
	root := &node{kind: mapping}
	for _, s := range e.Settings {
		n := root
		for _, key := range s.Path {
			if n.kind = mapping; n.pair(key) == nil {
				n.pairs = append(n.pairs, pair{key: &node{kind: scalar, text: key}, value: &node{}})
			}
			n = n.get(key)
		}
		isSwitch := (s.Value == "true" || s.Value == "false") && !slices.Contains([]string{"env", "args", "headers"}, s.Path[0])
		value := node{kind: scalar, text: s.Value, bare: isSwitch}
		if s.Path[0] == "args" || isList(s.Path) {
			n.kind, n.items = list, append(n.items, &value)
		} else {
			*n = value
		}
	}
	return root
}

// Try compiles an entry as if the file held it. Nothing that was saved for an
// earlier server of that name applies, and no approval is looked for.
func (c *Config) Try(e Entry, grants ...Grant) (*manifest.Manifest, error) {
	if err := c.Vacant(e.Name); err != nil {
		return nil, err
	}
	s := server{name: e.Name, entry: pair{key: &node{kind: scalar, text: e.Name}, value: e.node()}}
	s.claim = c.draft(s).claim
	return c.underTier(s, nil, grants)
}

// Add writes an entry to the file as it is by now, which it makes if there is
// none. Ready runs once nothing but the write is left to fail.
func (c *Config) Add(ctx context.Context, e Entry, ready func() error) error {
	unlock, err := lock(ctx, c.caller, c.File)
	if err != nil {
		return notSaved(c.File, err)
	}
	defer unlock()
	now, err := LoadOrEmpty(c.caller, c.File)
	if err != nil {
		return err
	}
	data, err := now.Extended(e)
	if err == nil {
		err = ready()
	}
	switch {
	case err != nil:
		return err
	case now.missing:
		return notSaved(c.File, atomicfile.Write(c.File, data))
	}
	return replace(c.File, data)
}

// Extended returns the file's text with an entry added. That text is compiled
// again, and must mean exactly the old file plus the entry.
func (c *Config) Extended(e Entry) ([]byte, error) {
	want, err := c.Try(e)
	if err != nil {
		return nil, err
	}
	data, err := c.extend(e)
	var after *Config
	if err == nil {
		after, err = compile(c.caller, c.File, data)
	}
	if err == nil && !c.isExtendedBy(after, want) {
		err = errLayout
	}
	if err != nil {
		return nil, fault.New(fault.ExitUsage, "config_not_editable", "%s is unchanged: %s", c.File, fault.From(err).Reason).Fix("add the entry in an editor")
	}
	return data, nil
}

func (c *Config) extend(e Entry) ([]byte, error) {
	doc := c.doc
	if info, err := os.Lstat(c.File); c.missing && err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return nil, errors.New("it is a symlink to nothing")
	}
	if c.missing {
		doc, _ = parse(c.File, nil)
	}
	if doc.root.kind == null {
		start := "version: 1\nservers:\n"
		if strings.Contains(strings.ToLower(filepath.Ext(c.File)), "json") && !strings.Contains(doc.source, "#") {
			start = "{\n  \"version\": 1,\n  \"servers\": {}\n}\n"
		}
		if doc.source != "" && doc.lineText(len(doc.lines)) != "" {
			start = "\n" + start
		}
		var p *problem
		if doc, p = parse(c.File, doc.encoding.Encode(doc.source+strings.ReplaceAll(start, "\n", doc.newline()))); p != nil {
			return nil, errLayout
		}
	}
	at := c.serversAt
	if at == nil && c.foreign {
		at = []string{"mcpServers"}
	} else if at == nil {
		at = []string{"servers"}
	}
	source, err := doc.edit(append(slices.Clone(at), e.Name), e.node(), false)
	return doc.encoding.Encode(source), err
}

func (c *Config) isExtendedBy(after *Config, want *manifest.Manifest) bool {
	for _, s := range c.servers {
		kept, err := after.find(s.name)
		if err != nil || c.meaning(s, nil).Digest() != after.meaning(kept, nil).Digest() {
			return false
		}
	}
	s, err := after.find(want.Name)
	if err != nil || len(after.servers) != len(c.servers)+1 {
		return false
	}
	got, err := after.underTier(s, nil, nil)
	return err == nil && got.Digest() == want.Digest()
}
