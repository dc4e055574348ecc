package adopt

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/clients/clientfile"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/secret"
)

const formatVersion = 1

// ledger lists what was imported. It holds no token.
type ledger struct {
	Version int      `json:"version"`
	Records []record `json:"imports"`

	file string
}

// record is one entry of a client's file that was rewritten.
type record struct {
	File string   `json:"file"`
	Keys []string `json:"keys"`
	// Entry is its name in Bulkhead's config, and Written is a digest of what import put there.
	Entry   string `json:"entry"`
	Written string `json:"written"`
	// Backup and Secrets are names in the secret store.
	Backup  string   `json:"backup"`
	Secrets []string `json:"secrets,omitempty"`
}

// backup is what undoes a record. It holds tokens, and is itself a stored secret.
type backup struct {
	Version int              `json:"version"`
	Before  clientfile.Start `json:"before"`
	After   clientfile.Start `json:"after"`
	// Patch brings back the very bytes, if it fits in the store.
	Patch clientfile.Patch `json:"patch,omitzero"`
	// Tokens are digests of the stored values, to tell one that was replaced since.
	Tokens map[string]string `json:"tokens,omitempty"`
}

func digest(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

func (r record) isOf(s *Server) bool {
	return slices.Equal(r.Keys, s.original.Keys) && dirs.Real(r.File) == dirs.Real(s.File)
}

func readLedger(d dirs.Dirs) (*ledger, error) {
	l := &ledger{file: filepath.Join(filepath.Dir(secret.OpenStore(d).File()), "imports.json")}
	data, err := os.ReadFile(l.file)
	if errors.Is(err, fs.ErrNotExist) {
		l.Version = formatVersion
		return l, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, l)
	if l.Version > formatVersion {
		return nil, problem("imports_newer", "%s has version %d, and this Bulkhead reads version %d", l.file, l.Version, formatVersion).Fix("upgrade Bulkhead")
	}
	if err != nil || l.Version != formatVersion || slices.ContainsFunc(l.Records, func(r record) bool { return len(r.Keys) == 0 || r.Backup == "" }) {
		return nil, problem("imports_damaged", "%s is damaged", l.file).Fix("restore it, or move it away; earlier imports then work on, and can't be undone")
	}
	return l, nil
}

func (l *ledger) save() error {
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(l.file, data)
}

// books are the places that an import writes to, beside the clients' files.
type books struct {
	caller config.Caller
	ledger *ledger
	store  *secret.Store
	close  func()
}

// openBooks keeps other imports out until close.
func openBooks(caller config.Caller) (*books, error) {
	unlock, err := atomicfile.Lock(context.Background(), filepath.Join(caller.Dirs.State, "locks", "import"), 0)
	if errors.Is(err, atomicfile.ErrHeld) {
		return nil, problem("import_running", "another import is under way").Fix("run this one again when it has ended")
	} else if err != nil {
		return nil, err
	}
	l, err := readLedger(caller.Dirs)
	if err != nil {
		unlock()
		return nil, err
	}
	return &books{caller, l, secret.OpenStore(caller.Dirs), unlock}, nil
}

func (b *books) readBackup(ctx context.Context, r record) (*backup, error) {
	data, err := b.store.Get(ctx, r.Backup)
	if errors.Is(err, secret.ErrNotFound) {
		return nil, problem("backup_missing", "its backup, the stored secret %s, is gone", r.Backup).Fix("put the entry back by hand")
	} else if err != nil {
		return nil, err
	}
	var saved backup
	if err := json.Unmarshal([]byte(data), &saved); saved.Version > formatVersion {
		return nil, problem("backup_newer", "its backup, the stored secret %s, is from a newer Bulkhead", r.Backup).Fix("upgrade Bulkhead")
	} else if err != nil || saved.Version != formatVersion {
		return nil, problem("backup_damaged", "its backup, the stored secret %s, is damaged", r.Backup).Fix("put the entry back by hand")
	}
	return &saved, nil
}

func (b *books) writeBackup(ctx context.Context, r record, saved backup) error {
	data, err := json.Marshal(saved)
	if len(data) > secret.MaxSize {
		saved.Patch = clientfile.Patch{}
		data, err = json.Marshal(saved)
	}
	if err != nil {
		return err
	}
	return b.store.Set(ctx, r.Backup, string(data))
}

// discard removes a record with its backup. The last record of an entry takes
// that entry and its secrets along, unless a person has changed them since.
func (b *books) discard(ctx context.Context, r record) (notes []string, err error) {
	if !slices.ContainsFunc(b.ledger.Records, func(other record) bool { return other.Entry == r.Entry && other.Backup != r.Backup }) {
		if notes, err = b.removeEntry(ctx, r); err != nil {
			return nil, err
		}
	}
	return notes, b.forget(ctx, r)
}

// forget removes a record with its backup, and nothing else.
func (b *books) forget(ctx context.Context, r record) error {
	if err := b.store.Remove(ctx, r.Backup); err != nil && !errors.Is(err, secret.ErrNotFound) {
		return err
	}
	b.ledger.Records = slices.DeleteFunc(b.ledger.Records, func(other record) bool { return other.Backup == r.Backup })
	return b.ledger.save()
}

func (b *books) removeEntry(ctx context.Context, r record) (notes []string, err error) {
	cfg, err := config.Load(b.caller, "")
	if err != nil {
		return nil, err
	}
	saved, err := b.readBackup(ctx, r) // without one, the import never got as far as its secrets
	if err != nil && fault.From(err).Code == "backup_newer" {
		return nil, err
	}
	stays := "the entry " + r.Entry + " stays in " + cfg.File + " with its secrets, "
	if written := cfg.Written(r.Entry); written != "" && digest(written) != r.Written {
		return []string{stays + "as it was changed since"}, nil
	} else if written != "" && config.Delete(ctx, b.caller, r.Entry) != nil {
		return []string{stays + "as a profile names it or the file can't be edited"}, nil
	}
	for _, name := range r.Secrets {
		value, err := b.store.Get(ctx, name)
		switch {
		case errors.Is(err, secret.ErrNotFound):
		case err != nil:
			return nil, err
		case saved == nil || digest(value) != saved.Tokens[name]:
			notes = append(notes, "the stored secret "+name+" stays, as it was replaced since; the client's file has the old value")
		case cfg.UsesStored(name, r.Entry):
			notes = append(notes, "the stored secret "+name+" stays, as another server uses it")
		default:
			if err := b.store.Remove(ctx, name); err != nil {
				return nil, err
			}
		}
	}
	return notes, nil
}
