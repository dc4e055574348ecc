package dashboard

import (
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"path"

	"github.com/bulkhead/bulkhead/internal/fault"
)

//go:embed page
var page embed.FS

// No route takes a body: a request names something that the dashboard itself has listed.
func (d *Dashboard) handler() http.Handler {
	api := http.NewServeMux()
	api.Handle("GET /api/state", answer(d.state))
	api.Handle("GET /api/pending/{id}", answer(d.showPending))
	api.Handle("POST /api/pending/{id}/approve", d.decide(true))
	api.Handle("POST /api/pending/{id}/refuse", d.decide(false))
	api.Handle("POST /api/offers/{id}/preview", answer(d.preview))
	api.Handle("POST /api/changes/{id}/save", answer(d.save))
	all := http.NewServeMux()
	all.Handle("/api/", d.behindToken(api))
	all.HandleFunc("/", serveFile)
	return guarded(all)
}

// serveFile names the types itself, since a machine's own table can be wrong.
func serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Path
	if name == "/" {
		name = "/index.html"
	}
	data, err := page.ReadFile("page" + name)
	if err != nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.NotFound(w, r)
		return
	}
	kind := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}[path.Ext(name)]
	w.Header().Set("Content-Type", kind+"; charset=utf-8")
	_, _ = w.Write(data)
}

// answer is a route whose result is JSON.
type answer func(*http.Request) (any, error)

func (a answer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	result, err := a(r)
	var data []byte
	if err == nil {
		data, err = json.Marshal(result)
	}
	if err != nil {
		refuse(w, http.StatusConflict, fault.From(err))
		return
	}
	if r.Method == http.MethodGet {
		tag := fmt.Sprintf(`"%.16x"`, sha256.Sum256(data))
		if w.Header().Set("ETag", tag); r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(data)
}

func refuse(w http.ResponseWriter, status int, f *fault.Error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(f)
}
