package dashboard

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// With Trusted Types and no policy, no string can become markup or code.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guarded keeps other pages out, those on other ports and those that rebind their name to this machine included.
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		switch {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()): // any port, as ssh -L may change it
			refuse(w, http.StatusForbidden, fault.New(fault.ExitFailed, "foreign_host", "the dashboard answers only to localhost and loopback addresses").
				Fix("open the link that `bulkhead ui` gave"))
		case isForeign(r):
			refuse(w, http.StatusForbidden, fault.New(fault.ExitFailed, "foreign_origin", "other pages may not use the dashboard").
				Fix("paste its link into the address bar"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}

// isForeign lets a link lead to the page, as one in a terminal inside a browser does.
func isForeign(r *http.Request) bool {
	if slices.ContainsFunc(r.Header.Values("Origin"), func(origin string) bool { return origin != "http://"+r.Host }) {
		return true
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "" && site != "none" && site != "same-origin" && (r.URL.Path != "/" || r.Header.Get("Sec-Fetch-Dest") != "document")
}

// behindToken takes the token from a header alone. A cookie would go to every port of localhost.
func (d *Dashboard) behindToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+d.token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, fault.New(fault.ExitFailed, "bad_token", "this page lacks the dashboard's token").
				Fix("open the whole link that `bulkhead ui` gave; each start makes a new one"))
			return
		}
		next.ServeHTTP(w, r)
	})
}
