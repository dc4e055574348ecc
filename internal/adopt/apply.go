package adopt

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/clients/clientfile"
	"github.com/bulkhead/bulkhead/internal/config"
)

// attempts is how often a file is read again if its client writes it meanwhile.
const attempts = 5

// Apply tries each planned server, and imports those that pass. Once the trials
// are over it runs to its end, whatever becomes of ctx.
func (r *Report) Apply(ctx context.Context, progress func(string)) error {
	b, err := openBooks(r.caller)
	if err != nil {
		return err
	}
	defer b.close()
	if err := r.try(ctx, progress); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return problem("interrupted", "the import was interrupted, and no file was changed").Fix("run it again")
	}
	ctx = context.WithoutCancel(ctx)
	for _, file := range r.Files {
		servers := slices.DeleteFunc(r.In(Planned), func(s *Server) bool { return s.File != file })
		if len(servers) > 0 {
			b.commit(ctx, r.self, file, servers)
		}
	}
	return nil
}

// commit imports the servers of one file. The file is written last, in one
// step, and each record first, so that a crash leaves nothing that undo can't find.
func (b *books) commit(ctx context.Context, self, path string, servers []*Server) {
	records := map[*Server]record{}
	fail := func(s *Server, err error) {
		s.end(Failed, s.move.masked(err))
		if r, ok := records[s]; ok {
			if _, err := b.discard(ctx, r); err != nil {
				s.Problem.Remedy = "remove what is left of it with: bulkhead import --undo --server " + s.Entry
			}
			s.move.committed = slices.ContainsFunc(b.ledger.Records, func(other record) bool { return other.Entry == r.Entry })
		}
		s.Entry, s.Notes = "", nil
	}
	var f *clientfile.File
	err := clientfile.ErrChanged
	for try := 0; try < attempts && errors.Is(err, clientfile.ErrChanged); try++ {
		if f, err = clientfile.Read(path); err != nil {
			break
		}
		for _, s := range servers {
			if s.State == Planned {
				if err := b.rewrite(ctx, f, self, s, records); err != nil {
					fail(s, err)
				}
			}
		}
		if slices.ContainsFunc(servers, func(s *Server) bool { return s.State == Planned }) {
			err = f.Save()
		}
	}
	for _, s := range servers {
		switch {
		case s.State != Planned:
		case err != nil:
			fail(s, problem("client_config_not_saved", "its file is unchanged: %w", err).Fix("close the client, check that you may write to the file's folder, and import it again"))
		default:
			s.State = Imported
			for _, name := range slices.Sorted(maps.Keys(s.move.tokens)) {
				if value := s.move.tokens[name]; len(value) >= 12 && f.Holds(value) {
					s.note("the value of " + name + " is still elsewhere in " + path + ", in a comment or another entry")
				}
			}
		}
	}
}

// rewrite edits one entry of f. The first time, it also writes all that the new entry needs.
func (b *books) rewrite(ctx context.Context, f *clientfile.File, self string, s *Server, records map[*Server]record) error {
	m := s.move
	if now, _ := f.Entry(s.original.Keys); !reflect.DeepEqual(now, s.original) {
		return problem("entry_changed", "the entry was edited meanwhile").Fix("import it again")
	}
	after := clientfile.Start{Command: self, Args: []string{"run", m.name}, Env: m.kept}
	edited := *f
	patch, err := edited.Set(s.original.Keys, after)
	if err != nil {
		return problem("entry_not_editable", "%w", err).Fix("write it as the client's own documentation does, and import it again")
	}
	if _, done := records[s]; !done {
		if err := b.enter(ctx, s, backup{Version: formatVersion, Before: s.original.Start, After: after, Patch: patch}, records); err != nil {
			return err
		}
	}
	*f = edited
	return nil
}

func (b *books) enter(ctx context.Context, s *Server, saved backup, records map[*Server]record) error {
	m := s.move
	if m.replaces != nil {
		if _, err := b.discard(ctx, *m.replaces); err != nil {
			return err
		}
		m.replaces = nil
	}
	if cfg, err := config.Load(b.caller, ""); err != nil {
		return err
	} else if !m.committed && cfg.Written(m.name) != "" {
		return problem("config_changed", "%s has gained a server %s meanwhile", cfg.File, m.name).Fix("import it again")
	}
	r := record{File: s.File, Keys: s.original.Keys, Entry: m.name, Written: digest(m.final.Written()), Backup: "import-backup/" + m.name + "/" + strings.ToLower(rand.Text()[:8])}
	saved.Tokens = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(m.tokens)) {
		r.Secrets, saved.Tokens[m.storedAs(name)] = append(r.Secrets, m.storedAs(name)), digest(m.tokens[name])
	}
	records[s], b.ledger.Records = r, append(b.ledger.Records, r)
	if err := b.ledger.save(); err != nil {
		return err
	}
	if err := b.writeBackup(ctx, r, saved); err != nil || m.committed {
		return err
	}
	for name, value := range m.tokens {
		if err := b.store.Set(ctx, m.storedAs(name), value); err != nil {
			return err
		}
	}
	err := m.final.Insert(ctx)
	m.committed = err == nil
	return err
}
