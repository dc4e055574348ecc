package adopt

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/bulkhead/bulkhead/internal/clients/clientfile"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// errMoved says that a person has replaced or removed an imported entry. The store may hold the only copy of its tokens.
var errMoved = errors.New("the entry is no longer in its file")

// Imports lists the servers that were imported, each as Imported.
func Imports(caller config.Caller, scope Scope) (*Report, error) {
	l, err := readLedger(caller.Dirs)
	if err != nil {
		return nil, err
	}
	r, m := newReport(caller), machine(caller)
	for _, rec := range l.Records {
		named := slices.ContainsFunc(scope.Files, func(file string) bool { return dirs.Real(m.Identify(file).Path) == dirs.Real(rec.File) })
		c, e := m.Identify(rec.File), clientfile.Entry{Keys: rec.Keys}
		if (named || len(scope.Files) == 0) && scope.takes(e.Name(), rec.Entry) {
			r.Files = add(r.Files, rec.File)
			r.Servers = append(r.Servers, &Server{Name: e.Name(), Entry: rec.Entry, Client: c.Client.ID, File: rec.File, State: Imported, config: c, original: e})
		}
	}
	return r, scope.check(r.Servers, "there is an import of")
}

// Undo brings back the original of each server of a report from Imports.
func (r *Report) Undo(ctx context.Context) error {
	b, err := openBooks(r.caller)
	if err != nil {
		return err
	}
	defer b.close()
	// Last first, so that each patch meets the text that it left.
	for _, s := range slices.Backward(r.Servers) {
		i := slices.IndexFunc(b.ledger.Records, func(rec record) bool { return rec.isOf(s) && rec.Entry == s.Entry })
		if i < 0 {
			s.end(Failed, problem("not_imported", "it was undone meanwhile"))
			continue
		}
		rec := b.ledger.Records[i]
		err := clientfile.ErrChanged
		for try := 0; try < attempts && errors.Is(err, clientfile.ErrChanged); try++ {
			err = b.restore(ctx, rec)
		}
		var notes []string
		if errors.Is(err, errMoved) {
			notes = []string{"the file no longer starts it through Bulkhead, and is left as it is; the entry " + rec.Entry + " and its secrets stay in Bulkhead"}
			err = b.forget(ctx, rec)
		} else if err == nil {
			notes, err = b.discard(ctx, rec)
		}
		if s.State, s.Notes = Restored, notes; err != nil {
			s.end(Failed, err)
		}
	}
	return nil
}

// restore puts back one entry, and keeps whatever else has changed in the file or in the entry.
func (b *books) restore(ctx context.Context, r record) error {
	if _, err := os.Lstat(r.File); errors.Is(err, fs.ErrNotExist) {
		return problem("entry_gone", "its file is gone, so there is nothing to put it back in").Fix("bring the file back; to drop the import, make the file empty and undo again")
	}
	f, err := clientfile.Read(r.File)
	if err != nil {
		return err
	}
	keys, err := locate(f, r)
	if err != nil {
		return err
	}
	saved, err := b.readBackup(ctx, r)
	if keys == nil {
		// The import was cut short, or the client wrote the original back.
		if now, _ := f.Entry(r.Keys); err == nil && now.Equal(saved.Before) || err != nil && fault.From(err).Code == "backup_missing" {
			return nil
		}
		return cmp.Or(err, errMoved)
	} else if err != nil {
		return err
	}
	if tracked, _ := trackedByGit(ctx, dirs.Real(r.File)); tracked && len(r.Secrets) > 0 {
		return problem("tracked_by_git", "git now tracks its file, and undoing would put a token there").Fix("take the file out of git, and undo again")
	}
	now, _ := f.Entry(keys)
	if !slices.Equal(now.Args, saved.After.Args) {
		return problem("entry_changed", "its args were edited since, and undoing would lose that").Fix("make them run, %s again, and undo once more", r.Entry)
	}
	if !now.Equal(saved.After) || !f.Revert(keys, saved.Patch, saved.Before) {
		if _, err := f.Set(keys, merge(saved, now.Start)); err != nil {
			return problem("entry_not_editable", "%w", err).Fix("write it as the client's own documentation does, and undo again")
		}
	}
	return f.Save()
}

// locate finds the entry that starts a record's server, which a person may have renamed. The keys are nil if none does.
func locate(f *clientfile.File, r record) (keys []string, err error) {
	var found [][]string
	for _, e := range f.Entries() {
		if len(e.Args) > 1 && e.Args[0] == "run" && slices.Contains(e.Args[1:], r.Entry) && slices.Equal(e.Keys[:len(e.Keys)-1], r.Keys[:len(r.Keys)-1]) {
			found = append(found, e.Keys)
		} else if slices.Equal(e.Keys, r.Keys) && e.Obstacle != "" {
			return nil, problem("entry_changed", "%s", e.Obstacle).Fix("change that, and undo again")
		}
	}
	if len(found) > 1 {
		return nil, problem("entry_changed", "several entries of its file now start %s", r.Entry).Fix("remove the copies, and undo again")
	} else if len(found) == 0 {
		return nil, nil
	}
	return found[0], nil
}

// merge is the original, with the changes that a person has made to env since the import.
func merge(saved *backup, now clientfile.Start) clientfile.Start {
	want := saved.Before
	want.Env = slices.Clone(want.Env)
	named := func(name string) func(clientfile.Var) bool {
		return func(v clientfile.Var) bool { return v.Name == name }
	}
	for _, v := range saved.After.Env {
		if !slices.ContainsFunc(now.Env, named(v.Name)) {
			want.Env = slices.DeleteFunc(want.Env, named(v.Name))
		}
	}
	for _, v := range now.Env {
		if !slices.Contains(saved.After.Env, v) {
			want.Env = append(slices.DeleteFunc(want.Env, named(v.Name)), v)
		}
	}
	return want
}
