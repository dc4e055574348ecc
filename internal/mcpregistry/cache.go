package mcpregistry

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
)

const (
	cacheVersion = 1
	cacheSize    = 64 << 20
	cacheFiles   = 1000
)

type cached struct {
	Version int             `json:"version"`
	Fetched time.Time       `json:"fetched"`
	Answer  json.RawMessage `json:"answer"`
}

// get hands accept the answer at path: from the cache if that is younger than
// life, or if the registry can't be had. What accept refuses is not kept.
func (f *fetcher) get(ctx context.Context, path string, life time.Duration, accept func([]byte) error) error {
	file := filepath.Join(f.Dirs.Cache, "registry", fmt.Sprintf("%.16x.json", sha256.Sum256(fmt.Append(nil, f.Registry.URL+path, f.Registry.Token))))
	var old cached
	data, err := os.ReadFile(file)
	held := !f.Fresh && err == nil && json.Unmarshal(data, &old) == nil && old.Version == cacheVersion
	if age := time.Since(old.Fetched); held && (age >= 0 && age < life || f.offline != nil) && accept(old.Answer) == nil {
		return nil
	}
	if f.offline != nil {
		return f.offline
	}
	if data, err = f.download(ctx, path); err != nil {
		switch cause := fault.From(err); {
		case cause.Code == CodeNotFound:
			_ = os.Remove(file)
		case cause.Code == codeUnavailable && held && accept(old.Answer) == nil:
			f.offline = err
			f.Notify(cause.Reason + "; using its answer of " + old.Fetched.Local().Format(time.DateTime))
			return nil
		}
		return err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if err := accept(data); err != nil {
		return f.badAnswer(err)
	}
	if data, err = json.Marshal(cached{cacheVersion, time.Now(), data}); err == nil {
		err = atomicfile.Write(file, data)
	}
	if err != nil {
		f.Notify("the registry's answer was not cached: " + err.Error())
	}
	bounded.Prune(filepath.Dir(file), cacheFiles, cacheSize)
	return nil
}
