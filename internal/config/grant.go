package config

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/policy"
)

// Edit is a set of grants to one server of a config file, checked and not yet saved.
type Edit struct {
	// Changes lists what the file lacks. It is empty if all was granted before.
	Changes []Change

	before, after *Config
	server        server
	grants        []Grant
}

// Change is one value that an Edit writes.
type Change struct {
	Key   string `json:"key"`
	Value string `json:"value"` // a variable's is left out
	// Adds is set if Key is a list. Else Value replaces any that Key had.
	Adds bool `json:"adds"`
	// Note says what the key and value alone don't show.
	Note string `json:"note,omitempty"`
}

// Grant works out the file that gives a server more grants. The new text is
// compiled again, and must mean exactly the old file plus the grants.
func (c *Config) Grant(name string, grants []Grant) (*Edit, error) {
	s, err := c.find(name)
	if err != nil {
		return nil, err
	}
	if _, err := c.Server(name, grants...); policy.Exceeded(err) {
		return nil, err
	}
	symbolic := *c
	symbolic.caller.anyProject = true
	c = &symbolic
	want := c.meaning(s, grants)
	// The file's own situational faults, such as an unset variable, don't stop a grant.
	flagged := slices.DeleteFunc(want.situational, func(p problem) bool { return p.line > 0 })
	if err := slices.Concat(want.problems, flagged).err(c.File); err != nil {
		return nil, err
	}

	e := &Edit{Changes: []Change{}, before: c, after: c, server: s, grants: grants}
	err = e.write(want)
	if err == nil {
		err = e.verify(want)
	}
	if err != nil {
		return nil, fault.New(fault.ExitUsage, "config_not_editable", "%s:%d: %s is unchanged: %w", c.File, s.entry.key.line, s.name, err).
			Fix("make the change in an editor")
	}
	return e, nil
}

// meaning compiles a server, whatever its faults.
func (c *Config) meaning(s server, grants []Grant) *draft {
	d := c.draft(s)
	d.apply(grants)
	d.finish()
	return d
}

// write puts each change that has an effect into the text.
func (e *Edit) write(want *draft) error {
	doc := e.before.doc
	cs, _ := changes(e.grants)
	for i, c := range cs {
		if e.before.withChanges(e.server, cs[:i]) == e.before.withChanges(e.server, cs[:i+1]) {
			continue
		}
		value, err := e.written(c)
		if err != nil {
			return err
		}
		path := slices.Concat(e.before.serversAt, []string{e.server.entry.key.text}, c.path)
		source, err := doc.edit(path, value, isList(c.path))
		if err != nil {
			return err
		}
		var p *problem
		if doc, p = parse(e.before.File, doc.encoding.Encode(source)); p != nil {
			return errLayout
		}
		e.Changes = append(e.Changes, describe(c, value.text, want))
	}
	after, err := compile(e.before.caller, e.before.File, doc.encoding.Encode(doc.source))
	if err != nil {
		return errors.New("the file would not hold the value as it was given")
	}
	e.after = after
	return nil
}

// withChanges digests a server's manifest with some changes made.
func (c *Config) withChanges(s server, cs []change) string {
	d := c.draft(s)
	d.applyChanges(cs)
	d.finish()
	return d.Digest()
}

// written is a flag's value as the file must have it, where paths start elsewhere.
func (e *Edit) written(c change) (n *node, err error) {
	n = &node{kind: scalar, text: c.value}
	switch {
	case c.namesPath():
		n.text, err = c.anchored(e.before.caller)
	case c.path[0] == "env":
	case c.value == "true", c.value == "false":
		n.bare = true
	case c.path[0] == "limits":
		_, isNumber := decimal(c.value)
		n.bare = isNumber && json.Valid([]byte(c.value))
	}
	return n, err
}

func describe(c change, value string, want *draft) Change {
	change := Change{Key: strings.Join(c.path, "."), Value: value, Adds: isList(c.path)}
	switch c.path[0] {
	case "env":
		change.Value, change.Note = "", "the value is not shown"
	case "secrets":
		from := want.Secrets[c.path[1]].From
		change.Note = fmt.Sprintf("read from %s:%s", from.Kind, from.Ref)
		if len(from.Command) > 0 {
			change.Note += from.Command[0]
		}
	}
	return change
}

func (e *Edit) verify(want *draft) error {
	before, after := e.before, e.after
	if len(before.servers) != len(after.servers) || !reflect.DeepEqual(before.profiles, after.profiles) {
		return errLayout
	}
	for i, s := range before.servers {
		got := after.meaning(after.servers[i], nil)
		if s.name != e.server.name {
			if was := before.meaning(s, nil); got.Digest() != was.Digest() || len(got.situational) != len(was.situational) {
				return fmt.Errorf("through an anchor, the edit would change %s too", s.name)
			}
		} else if got.Digest() != want.Digest() || got.disabled != want.disabled {
			return errors.New("the file would not hold the value as it was given")
		}
	}
	return nil
}

// Save writes the edit. If the file has changed since it was read, the grants
// are made to the new text, so long as the server runs the same thing and
// no change is needed beyond those in Changes.
func (e *Edit) Save(ctx context.Context) error {
	file := e.before.File
	unlock, err := lock(ctx, e.before.caller, file)
	if err != nil {
		return notSaved(file, err)
	}
	defer unlock()
	data, err := readFile(file)
	if err != nil {
		return err
	}
	if !bytes.Equal(data, e.before.data) {
		if e, err = e.redo(data); err != nil {
			return err
		}
	}
	if len(e.Changes) == 0 {
		return nil
	}
	return replace(file, e.after.data)
}

func replace(file string, data []byte) error {
	// A rename would replace a file that its owner made read-only.
	f, err := os.OpenFile(file, os.O_WRONLY, 0)
	if err == nil {
		_ = f.Close()
		err = atomicfile.Write(file, data)
	}
	return notSaved(file, err)
}

func notSaved(file string, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.ExitFailed, "config_not_saved", "%s is unchanged: %w", file, err).Fix("check that you may write to it and to its folder")
}

func (e *Edit) redo(data []byte) (*Edit, error) {
	now, err := compile(e.before.caller, e.before.File, data)
	if err != nil {
		return nil, err
	}
	again, err := now.Grant(e.server.name, e.grants)
	if err != nil {
		return nil, err
	}
	was, is := e.before.meaning(e.server, nil), now.meaning(again.server, nil)
	same := slices.Equal(was.Command, is.Command) && was.Builtin == is.Builtin && was.Image == is.Image && slices.Equal(was.Container.Args, is.Container.Args) &&
		was.remote.URL == is.remote.URL
	for _, c := range again.Changes {
		same = same && slices.ContainsFunc(e.Changes, func(shown Change) bool {
			return c.Key == shown.Key && c.Value == shown.Value && c.Note == shown.Note
		})
	}
	if !same {
		return nil, fault.New(fault.ExitFailed, "config_changed", "%s was edited meanwhile, and nothing was granted", e.server.name).Fix("run the command again")
	}
	return again, nil
}

// lock keeps other grants off a file. The lock is in the state folder, so that
// nothing is left beside a project's config.
func lock(ctx context.Context, caller Caller, file string) (unlock func(), err error) {
	name := fmt.Sprintf("config-%.8x", sha256.Sum256([]byte(dirs.Real(file))))
	return atomicfile.Lock(ctx, filepath.Join(caller.Dirs.State, "locks", name), 30*time.Second)
}
