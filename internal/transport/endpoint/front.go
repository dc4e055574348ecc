package endpoint

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	mcpPath    = "/mcp"
	healthPath = "/healthz"
	readyPath  = "/readyz"
	methods    = "GET, POST, DELETE"
)

// front takes every request, and leads those that pass its checks to their room.
type front struct {
	access   *access
	door     Door
	requests chan struct{}
	work     work
}

// refusal is an HTTP error, with a JSON-RPC error as its body.
type refusal struct {
	status int
	body   *wire.Message
}

func refuse(status int, format string, args ...any) *refusal {
	return refuseRequest("", status, wire.CodeInvalidRequest, format, args...)
}

func refuseRequest(id wire.ID, status, code int, format string, args ...any) *refusal {
	return &refusal{status, wire.NewError(id, code, "bulkhead: "+fmt.Sprintf(format, args...), nil)}
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.ContentLength != 0 {
		// Before a response goes out, net/http reads what is left of the body.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(headerTimeout))
	}
	if no := f.route(w, r); no != nil {
		switch no.status {
		case http.StatusServiceUnavailable, http.StatusTooManyRequests:
			if w.Header().Get("Retry-After") == "" {
				w.Header().Set("Retry-After", "5")
			}
		case http.StatusUnauthorized, http.StatusForbidden:
			// Connections are counted, and a stranger's should not linger.
			w.Header().Set("Connection", "close")
		}
		writeJSON(w, no.status, no.body.Line())
	}
}

func (f *front) route(w http.ResponseWriter, r *http.Request) *refusal {
	if no := f.access.checkSite(w, r); no != nil {
		return no
	}
	path := strings.TrimSuffix(r.URL.Path, "/")
	switch resource := f.door.Resource(); {
	case path == readyPath && f.work.draining():
		return errDraining("")
	case path == healthPath, path == readyPath:
		writeJSON(w, http.StatusOK, []byte(`{"status":"ok"}`+"\n"))
		return nil
	case r.Method == http.MethodOptions && (path == mcpPath || resource != nil):
		w.Header().Set("Access-Control-Allow-Methods", methods)
		w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.WriteHeader(http.StatusNoContent)
		return nil
	case resource != nil && strings.HasPrefix(path+"/", metadataPath+"/"):
		resource.describe(w, r)
		return nil
	case path != mcpPath:
		return refuse(http.StatusNotFound, "the endpoint is at %s", mcpPath)
	}
	pass, no := admit(f.door, w, r)
	if no != nil {
		return no
	}
	select {
	case f.requests <- struct{}{}:
		defer func() { <-f.requests }()
	default:
		return refuse(http.StatusServiceUnavailable, "%d requests are open already; try again later", cap(f.requests))
	}
	return pass.Room.serve(w, r, visit{&f.work, pass.Expires})
}
