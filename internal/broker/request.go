package broker

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/bulkhead/bulkhead/internal/rule"
)

// hopByHop headers concern one connection, and end with it.
var hopByHop = [...]string{
	"Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings",
}

// structural reports whether a header frames or routes a request.
func structural(name string) bool {
	name = http.CanonicalHeaderKey(name)
	return name == "Host" || name == "Content-Length" || slices.Contains(hopByHop[:], name)
}

func stripHopByHop(h http.Header) {
	for _, list := range h["Connection"] {
		for name := range strings.SplitSeq(list, ",") {
			h.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range hopByHop {
		delete(h, name)
	}
}

func wantsWebSocket(h http.Header) bool {
	return httpguts.HeaderValuesContainsToken(h["Connection"], "upgrade") && strings.EqualFold(h.Get("Upgrade"), "websocket")
}

// Outgoing makes the request that goes upstream. Its host and path are the very
// ones that were judged. Of upgrades only WebSocket passes: any other could carry
// requests that nobody checks.
func Outgoing(ctx context.Context, in *http.Request, to rule.Request) *http.Request {
	u := &url.URL{Scheme: "http", Host: to.Target.String(),
		Path: in.URL.Path, RawPath: in.URL.RawPath, RawQuery: strings.ReplaceAll(in.URL.RawQuery, "#", "%23"), ForceQuery: in.URL.ForceQuery}
	if to.TLS {
		u.Scheme = "https"
	}
	out := &http.Request{Method: in.Method, URL: u, Host: to.Authority(), Header: in.Header.Clone(), ContentLength: in.ContentLength, Trailer: in.Trailer}
	if in.ContentLength != 0 {
		out.Body = in.Body
	}
	stripHopByHop(out.Header)
	out.Header.Del("Host")
	if httpguts.HeaderValuesContainsToken(in.Header["Te"], "trailers") {
		out.Header.Set("Te", "trailers")
	}
	if wantsWebSocket(in.Header) {
		out.Header.Set("Connection", "Upgrade")
		out.Header.Set("Upgrade", "websocket")
	}
	if _, ok := out.Header["User-Agent"]; !ok {
		out.Header.Set("User-Agent", "") // or Go would add its own
	}
	return out.WithContext(ctx)
}

// Methods returns each method that a service may take a request for: its own,
// and any that a header or the query asks for instead.
func Methods(req *http.Request) []string {
	methods := []string{req.Method}
	var overrides []string
	for name, values := range req.Header {
		// CGI and its heirs don't tell - from _.
		switch strings.ReplaceAll(strings.ToLower(name), "_", "-") {
		case "x-http-method-override", "x-http-method", "x-method-override":
			overrides = append(overrides, values...)
		}
	}
	for _, param := range strings.FieldsFunc(req.URL.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		if param, _ = url.QueryUnescape(param); strings.HasPrefix(param, "_method=") {
			overrides = append(overrides, strings.TrimPrefix(param, "_method="))
		}
	}
	for _, list := range overrides {
		for method := range strings.SplitSeq(list, ",") {
			if method = strings.ToUpper(strings.TrimSpace(method)); method != "" {
				methods = append(methods, method)
			}
		}
	}
	slices.Sort(methods[1:])
	return slices.Compact(methods)
}

// DropRerouting removes the headers with which some frameworks let a request
// name another host or path than the one that was judged.
func DropRerouting(h http.Header) {
	for name := range h {
		switch strings.ReplaceAll(strings.ToLower(name), "_", "-") {
		case "x-original-url", "x-rewrite-url", "x-forwarded-host", "x-forwarded-prefix", "x-host", "forwarded":
			delete(h, name)
		}
	}
}

// AskForReadable keeps a request from asking for a response that can't be scrubbed.
func AskForReadable(h http.Header) {
	if httpguts.HeaderValuesContainsToken(h["Accept-Encoding"], "gzip") {
		h.Set("Accept-Encoding", "gzip")
	} else {
		h.Set("Accept-Encoding", "identity")
	}
	for _, name := range []string{"Grpc-Accept-Encoding", "Connect-Accept-Encoding"} {
		if h[name] != nil {
			h.Set(name, "identity")
		}
	}
	h.Del("Sec-WebSocket-Extensions")
	// An echo could be fetched a few bytes at a time. Ranges of rows are pagination, and stay.
	if slices.ContainsFunc(h["Range"], func(r string) bool { return strings.Contains(strings.ToLower(r), "bytes") }) {
		h.Del("Range")
		h.Del("If-Range")
	}
}
