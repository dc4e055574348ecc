package hub

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/gateway/instance"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	recordVersion = 2
	// An older record is still used, while its server is started to renew it.
	recordLife = 7 * 24 * time.Hour
	// recordsKept is for each server.
	recordsKept = 32
)

// Records keeps servers' lists between starts, so that a server need not run to be listed.
type Records struct {
	Dir string

	mu      sync.Mutex
	pending map[string]wire.Value // by path: what is yet to be written
	writers sync.WaitGroup
}

type record struct {
	Greeting wire.Value
	Lists    map[string][]wire.Value
	// Stamp is the guard's at the time. Under another, the lists may hold too much or too little.
	Stamp string
	// Slow says that the server was waited for in vain.
	Slow bool
}

// recordKey covers all that a server's lists may depend on.
func recordKey(m *manifest.Manifest, hello *wire.Message) string {
	rest := *m
	rest.Network, rest.Limits, rest.Origin = manifest.Network{}, manifest.Limits{}, manifest.Origin{}
	rest.Tools = manifest.Tools{Unpinned: m.Tools.Unpinned}
	h := sha256.New()
	fmt.Fprintf(h, "%s %s %s %s", rest.Digest(), hello.Method, hello.Get("params", "protocolVersion"),
		hello.Get("params", "capabilities").Or(hello.Meta(wire.MetaCapabilities)).Canonical())
	for _, name := range m.PassEnv {
		fmt.Fprintf(h, "%q", os.Getenv(name))
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}

func (rs *Records) path(server, key string) string { return filepath.Join(rs.Dir, server, key+".json") }

// load returns the zero record for one that is missing, damaged or of another version.
func (rs *Records) load(server, key string) (r record, fresh bool) {
	path := rs.path(server, key)
	rs.mu.Lock()
	data, fresh := rs.pending[path]
	rs.mu.Unlock()
	if !fresh {
		info, err := os.Stat(path)
		if err != nil {
			return r, false
		}
		if data, err = os.ReadFile(path); err != nil {
			return r, false
		}
		if data, err = wire.ParseValue(data); err != nil {
			return r, false
		}
		fresh = time.Since(info.ModTime()) < recordLife
	}
	r.Lists = map[string][]wire.Value{}
	version := 0
	for key, value := range data.Members() {
		switch key {
		case "version":
			version = value.Int()
		case "stamp":
			r.Stamp = value.Text()
		case "slow":
			r.Slow = value.True()
		case "greeting":
			r.Greeting = value
		default:
			r.Lists[key] = slices.Collect(value.Items())
		}
	}
	if version != recordVersion {
		return record{}, false
	}
	return r, fresh
}

// save writes in the background, the last record for each key winning.
func (rs *Records) save(server *instance.Server, key string, r record) {
	members := []wire.Member{wire.Field("version", wire.Int(recordVersion)), wire.Field("stamp", wire.String(r.Stamp)), wire.Field("greeting", r.Greeting)}
	if r.Slow {
		members = append(members, wire.Field("slow", wire.Value("true")))
	}
	for name, items := range r.Lists {
		members = append(members, wire.Field(name, wire.Array(items...)))
	}
	path := rs.path(server.Name, key)
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.pending == nil {
		rs.pending = map[string]wire.Value{}
	}
	if rs.pending[path] == nil {
		rs.writers.Go(func() {
			if err := rs.write(path); err != nil {
				server.Say("its lists could not be recorded, so it will be started again to list them: " + err.Error())
			}
		})
	}
	rs.pending[path] = wire.Object(members...)
}

func (rs *Records) write(path string) (err error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for data := wire.Value(nil); string(data) != string(rs.pending[path]); {
		data = rs.pending[path]
		rs.mu.Unlock()
		err = atomicfile.Write(path, data)
		bounded.Prune(filepath.Dir(path), recordsKept, math.MaxInt64)
		rs.mu.Lock()
	}
	delete(rs.pending, path)
	return err
}

// Flush returns once all is written.
func (rs *Records) Flush() { rs.writers.Wait() }
