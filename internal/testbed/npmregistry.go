package testbed

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// RegistryOptions say how a test registry is reached.
type RegistryOptions struct {
	TLS bool
	// Authorization is the header that every request must carry, if any.
	Authorization string
}

// Registry is an npm registry on loopback.
type Registry struct {
	// URL ends in a slash.
	URL string
	// CAFile holds its certificate, if it has TLS.
	CAFile string

	t        testing.TB
	options  RegistryOptions
	mu       sync.Mutex
	releases map[string][]release
	files    map[string]func() []byte
	requests []string
	hook     func(http.ResponseWriter, *http.Request) bool
}

type release struct {
	manifest map[string]any
	file     string
}

// NewRegistry starts an empty registry.
func NewRegistry(t testing.TB, options RegistryOptions) *Registry {
	t.Helper()
	r := &Registry{t: t, options: options, releases: map[string][]release{}, files: map[string]func() []byte{}}
	server := httptest.NewUnstartedServer(r)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if options.TLS {
		server.StartTLS()
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		r.CAFile = WriteFile(t, filepath.Join(t.TempDir(), "registry.pem"), string(certificate))
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	r.URL = server.URL + "/"
	return r
}

// Use makes this the user's registry, with any further lines of .npmrc.
func (r *Registry) Use(u *User, lines ...string) {
	r.t.Helper()
	WriteFile(r.t, filepath.Join(u.Home, ".npmrc"), strings.Join(append(lines, "registry="+r.URL, ""), "\n"))
	// The machine's own settings play no part.
	u.Env = append(u.Env, "npm_config_globalconfig="+filepath.Join(u.Home, "no-npmrc"))
}

// Publish adds a package, or replaces that version of it. The last one
// published under a name is its latest.
func (r *Registry) Publish(packageJSON string, files map[string]string) {
	r.t.Helper()
	all := map[string]string{"package.json": packageJSON}
	maps.Copy(all, files)
	r.add([]byte(packageJSON), func() []byte { return Tarball("package", all) })
}

// PublishSet adds every package of a set of NPM, packed from its node_modules.
func (r *Registry) PublishSet(set string) {
	r.t.Helper()
	top := filepath.Dir(NPM(r.t, set))
	data, err := os.ReadFile(filepath.Join(top, "package-lock.json"))
	Must(r.t, err)
	var lock struct{ Packages map[string]struct{} }
	Must(r.t, json.Unmarshal(data, &lock))
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(lock.Packages))) {
		dir := filepath.Join(top, folder)
		// One for another platform is locked but not installed.
		if packageJSON, err := os.ReadFile(filepath.Join(dir, "package.json")); err == nil && folder != "" {
			// These are large, and go no further than loopback.
			r.add(packageJSON, func() []byte { return tarball("package", r.readPackage(dir), gzip.NoCompression) })
		}
	}
}

func (r *Registry) readPackage(dir string) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "node_modules" {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = string(data)
		}
		return err
	})
	if err != nil {
		r.t.Error(err)
	}
	return files
}

func (r *Registry) add(packageJSON []byte, pack func() []byte) {
	r.t.Helper()
	var manifest map[string]any
	Must(r.t, json.Unmarshal(packageJSON, &manifest))
	name, version := manifest["name"].(string), manifest["version"].(string)
	file := name + "/-/" + path.Base(name) + "-" + version + ".tgz"
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releases[name] = append(r.releases[name], release{manifest, file})
	r.files[file] = sync.OnceValue(pack)
}

// Tarball packs files below one top folder. The same files give the same bytes.
func Tarball(top string, files map[string]string) []byte {
	return tarball(top, files, gzip.BestSpeed)
}

func tarball(top string, files map[string]string, level int) []byte {
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, level)
	archive := tar.NewWriter(zip)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		mode := int64(0o644)
		if strings.HasPrefix(files[name], "\x7fELF") {
			mode = 0o755
		}
		_ = archive.WriteHeader(&tar.Header{Name: top + "/" + name, Mode: mode, Size: int64(len(files[name]))})
		_, _ = archive.Write([]byte(files[name]))
	}
	archive.Close()
	zip.Close()
	return packed.Bytes()
}

// Intercept shows hook each authorized request first. It returns true if it has answered.
func (r *Registry) Intercept(hook func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hook = hook
}

// Requests lists the paths that were asked for so far.
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	name := strings.TrimPrefix(req.URL.Path, "/")
	r.mu.Lock()
	r.requests = append(r.requests, req.URL.Path)
	releases, files, hook := r.releases[name], maps.Clone(r.files), r.hook
	r.mu.Unlock()
	switch header := req.Header.Get("Authorization"); {
	case header != cmp.Or(r.options.Authorization, header):
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		http.Error(w, `{"error":"unauthorized"}`, http.StatusUnauthorized)
	case hook != nil && hook(w, req):
	case files[name] != nil:
		_, _ = w.Write(files[name]())
	case releases != nil:
		versions, latest := map[string]any{}, ""
		for _, rel := range releases {
			sum := sha512.Sum512(files[rel.file]())
			entry := maps.Clone(rel.manifest)
			entry["dist"] = map[string]string{"tarball": r.URL + rel.file, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
			latest = entry["version"].(string)
			versions[latest] = entry
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"name": name, "dist-tags": map[string]string{"latest": latest}, "versions": versions})
	default:
		http.Error(w, `{"error":"not found"}`, http.StatusNotFound)
	}
}
