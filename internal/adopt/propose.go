package adopt

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/secret"
)

// entryMark stands in a note for the server's name, which is chosen last.
const entryMark = "\x00"

// Importable lists the unconfined servers that nothing stands in the way of.
func (r *Report) Importable() []*Server {
	return slices.DeleteFunc(r.In(Unconfined), func(s *Server) bool { return s.Problem != nil })
}

// Propose plans the import of each server that can be imported, with further grants.
func (r *Report) Propose(ctx context.Context, grants []config.Grant) (err error) {
	if len(r.Importable()) == 0 {
		return nil
	}
	if r.self, err = ownPath(); err != nil {
		return err
	}
	names, err := r.readNames()
	if err != nil {
		return err
	}
	alike := map[string]*move{}
	for _, s := range r.Importable() {
		m, err := translate(r.caller, s)
		if err == nil {
			s.Runs, _ = dissect(m.argv)
			identity := m.identity()
			if alike[identity] == nil {
				names.give(ctx, m)
				err = m.compile(grants)
			}
			if m = cmp.Or(alike[identity], m); err == nil {
				alike[identity], err = m, s.plan(m)
			}
		}
		if err != nil {
			s.end(Failed, m.masked(err))
		}
	}
	return nil
}

func (s *Server) plan(m *move) error {
	// An entry of the user's own serves whichever project is open.
	anyProject := filepath.Join(m.caller.Dirs.State, "project")
	project := cmp.Or(s.Project, anyProject)
	compiled, err := m.final.Manifest(project, m.suppliedIn(project))
	if err != nil {
		return err
	}
	if compiled.Isolation == manifest.Process {
		return problem("isolation_process", "isolation: process would confine nothing").Fix("leave that flag out")
	}
	s.State, s.Entry, s.move, s.Grants = Planned, m.name, m, grantsOf(compiled)
	for _, paths := range [][]string{s.Grants.Read, s.Grants.Write} {
		for i, path := range paths {
			paths[i] = strings.Replace(path, anyProject, projectVariable, 1)
		}
	}
	for _, note := range m.notes {
		s.note(strings.ReplaceAll(note, entryMark, m.name))
	}
	for _, secret := range s.Grants.Secrets {
		_, isDatabase := databaseHosts(cmp.Or(m.tokens[secret.Name], m.supplied[secret.Name]))
		if secret.Exposed && !isDatabase && s.Grants.Network == manifest.None {
			s.note(fmt.Sprintf("the hosts of %s are not known, so it has no network; allow them with: bulkhead grant %s --allow HOST:443", secret.Name, m.name))
		}
	}
	if m.known == nil && s.Grants.Network == manifest.None && s.Grants.Secrets == nil {
		s.note("it has no network; if it needs a host: bulkhead grant " + m.name + " --allow HOST:443")
	}
	return nil
}

// masked takes the tokens out of an error. m may be nil.
func (m *move) masked(err error) *fault.Error {
	f := *fault.From(err)
	if m == nil {
		return &f
	}
	for name := range m.entry.Secrets {
		if value := cmp.Or(m.tokens[name], m.supplied[name]); len(value) >= 4 && value != standIn {
			f.Reason, f.Remedy = strings.ReplaceAll(f.Reason, value, "[secret]"), strings.ReplaceAll(f.Remedy, value, "[secret]")
		}
	}
	return &f
}

// names hands out the names of new entries.
type names struct {
	config  *config.Config
	stored  []secret.Entry
	records []record
	books   *books // for reading backups
	given   map[string]bool
}

func (r *Report) readNames() (*names, error) {
	cfg, err := config.Load(r.caller, "")
	if err != nil {
		return nil, err
	}
	store := secret.OpenStore(r.caller.Dirs)
	stored, err := store.List()
	if err != nil {
		return nil, err
	}
	l, err := readLedger(r.caller.Dirs)
	if err != nil {
		return nil, err
	}
	return &names{cfg, stored, l.Records, &books{store: store}, map[string]bool{}}, nil
}

// isAgain reports whether s is what a record once imported, so that replacing the record loses
// nothing. Another server may have taken the name, and then the store has the only copy of the old tokens.
func (n *names) isAgain(ctx context.Context, old record, s *Server) bool {
	saved, err := n.books.readBackup(ctx, old)
	if err != nil { // an import that was cut short before its backup wrote nothing else
		return fault.From(err).Code == "backup_missing" && n.config.Written(old.Entry) == ""
	}
	return s.original.Equal(saved.Before)
}

// give takes the client's name for the server if that is free, and else adds the client's own, and then a number.
func (n *names) give(ctx context.Context, m *move) {
	s := m.server
	base := cmp.Or(config.Slug(s.Name), "server")
	for _, old := range n.records {
		others := slices.ContainsFunc(n.records, func(r record) bool { return r.Entry == old.Entry && r.Backup != old.Backup })
		written := n.config.Written(old.Entry)
		if old.isOf(s) && !others && (written == "" || digest(written) == old.Written) && !n.given[strings.ToLower(old.Entry)] && n.isAgain(ctx, old, s) {
			m.name, m.replaces = old.Entry, &old
		}
	}
	for i := 0; m.name == ""; i++ {
		name := base
		if i > 0 {
			name = config.Slug(base[:min(len(base), 40)] + "-" + s.Client)
		}
		if i > 1 {
			name = fmt.Sprintf("%s-%d", name, i)
		}
		hasSecrets := slices.ContainsFunc(n.stored, func(e secret.Entry) bool { return strings.HasPrefix(e.Name, name+"/") })
		if !n.given[strings.ToLower(name)] && n.config.Written(name) == "" && !n.config.Shared(name) && !hasSecrets {
			m.name = name
		}
	}
	n.given[strings.ToLower(m.name)] = true
}
