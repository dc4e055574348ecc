package testbed

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// MCPRegistry is an MCP registry on loopback. It serves the read side of the
// API's version 0.1: lists by cursor, and servers by their URL-encoded names.
type MCPRegistry struct {
	URL string
	// CAFile holds its certificate, if it has TLS.
	CAFile string

	t       testing.TB
	server  *httptest.Server
	options RegistryOptions
	mux     *http.ServeMux

	mu       sync.Mutex
	listed   []*listed
	requests []string
	hook     func(http.ResponseWriter, *http.Request) bool
}

type listed struct {
	Name, Version   string
	server          json.RawMessage
	status, message string
	latest          bool
}

// NewMCPRegistry starts an empty registry.
func NewMCPRegistry(t testing.TB, options RegistryOptions) *MCPRegistry {
	r := &MCPRegistry{t: t, options: options, mux: http.NewServeMux()}
	r.mux.HandleFunc("GET /v0.1/servers", r.list)
	r.mux.HandleFunc("GET /v0.1/servers/{name}/versions/{version}", r.get)
	r.server = httptest.NewUnstartedServer(r)
	r.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if options.TLS {
		r.server.StartTLS()
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw})
		r.CAFile = WriteFile(t, filepath.Join(t.TempDir(), "registry.pem"), string(certificate))
	} else {
		r.server.Start()
	}
	t.Cleanup(r.Close)
	r.URL = r.server.URL
	return r
}

// Close takes the registry off the network.
func (r *MCPRegistry) Close() { r.server.Close() }

// Publish lists a version, which becomes the latest. Fields is the rest of its server.json.
func (r *MCPRegistry) Publish(name, version, fields string) {
	r.t.Helper()
	if !strings.HasPrefix(fields, `"description"`) {
		fields = strings.TrimSuffix(`"description":"A test server",`+fields, ",")
	}
	server := fmt.Appendf(nil, `{"$schema":"https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json","name":%q,"version":%q,%s}`, name, version, fields)
	if !json.Valid(server) {
		r.t.Fatalf("not JSON: %s", server)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.listed {
		l.latest = l.latest && l.Name != name
	}
	r.listed = append(r.listed, &listed{Name: name, Version: version, server: server, status: "active", latest: true})
	slices.SortFunc(r.listed, func(a, b *listed) int { return cmp.Compare(a.cursor(), b.cursor()) })
}

// NPMPackage is the fields of a server with one npm package. More is the rest of that package.
func NPMPackage(name, version, more string) string {
	return fmt.Sprintf(`"packages":[{"registryType":"npm","identifier":%q,"version":%q,"transport":{"type":"stdio"}%s}]`, name, version, strings.TrimSuffix(","+more, ","))
}

// SetStatus makes every version of a server active, deprecated or deleted.
func (r *MCPRegistry) SetStatus(name, status, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.listed {
		if l.Name == name {
			l.status, l.message = status, message
		}
	}
}

// Intercept shows hook each authorized request first. It returns true if it has answered.
func (r *MCPRegistry) Intercept(hook func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hook = hook
}

// Requests lists the paths and queries that were asked for so far.
func (r *MCPRegistry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *MCPRegistry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, req.URL.RequestURI())
	hook := r.hook
	r.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if req.Header.Get("Authorization") != r.options.Authorization {
		http.Error(w, `{"error":"Invalid or expired token"}`, http.StatusUnauthorized)
	} else if hook == nil || !hook(w, req) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.mux.ServeHTTP(w, req)
	}
}

func (l *listed) cursor() string { return l.Name + ":" + l.Version }

func (l *listed) fits(version string, req *http.Request) bool {
	return (version == "" || version == l.Version || version == "latest" && l.latest) && (l.status != "deleted" || req.FormValue("include_deleted") == "true")
}

func (l *listed) response() any {
	official := map[string]any{"status": l.status, "isLatest": l.latest, "publishedAt": "2026-01-01T00:00:00Z", "updatedAt": "2026-01-01T00:00:00Z"}
	if l.message != "" {
		official["statusMessage"] = l.message
	}
	return map[string]any{"server": l.server, "_meta": map[string]any{"io.modelcontextprotocol.registry/official": official}}
}

func (r *MCPRegistry) list(w http.ResponseWriter, req *http.Request) {
	limit, err := strconv.Atoi(cmp.Or(req.FormValue("limit"), "30"))
	if err != nil || limit < 1 || limit > 100 {
		http.Error(w, `{"error":"bad limit"}`, http.StatusUnprocessableEntity)
		return
	}
	servers, metadata, last := []any{}, map[string]any{}, ""
	for _, l := range r.listed {
		if l.cursor() <= req.FormValue("cursor") || !l.fits(req.FormValue("version"), req) || !strings.Contains(strings.ToLower(l.Name), strings.ToLower(req.FormValue("search"))) {
			continue
		}
		if len(servers) == limit {
			metadata["nextCursor"] = last
			break
		}
		servers, last = append(servers, l.response()), l.cursor()
	}
	metadata["count"] = len(servers)
	_ = json.NewEncoder(w).Encode(map[string]any{"servers": servers, "metadata": metadata})
}

func (r *MCPRegistry) get(w http.ResponseWriter, req *http.Request) {
	for _, l := range r.listed {
		if l.Name == req.PathValue("name") && l.fits(req.PathValue("version"), req) {
			_ = json.NewEncoder(w).Encode(l.response())
			return
		}
	}
	http.Error(w, `{"error":"Server not found"}`, http.StatusNotFound)
}
