package registry

import (
	"context"
	"encoding/json"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

const (
	maxListing   = 64 << 20
	maxRedirects = 5
	// wellKnown is a package that every mirror of the public index has.
	wellKnown = "pip"
)

// Prober learns where a registry keeps its files, which may be on other hosts.
// It believes only what the registry itself writes: the links on a package's
// page, and redirects. A package's own dependencies can name any host.
type Prober struct {
	Config *Config
	// Transport refuses the hosts that may not be asked.
	Transport http.RoundTripper

	seen []*url.URL
}

// FileHosts returns a URL for each host that serves the line's packages.
func (p *Prober) FileHosts(ctx context.Context, line *launcher.Line) ([]*url.URL, error) {
	if line.Ecosystem == launcher.NPM {
		for _, pkg := range line.Packages {
			if _, err := p.ask(ctx, p.Config.For(pkg.Name), strings.Replace(pkg.Name, "/", "%2f", 1), npmListing); err != nil {
				return nil, err
			}
		}
		return p.seen, nil
	}
	// The name may be private. As with uv, an index learns it only if all before it have answered that they lack it.
	name := launcher.Normalize(line.Packages[0].Name)
	for _, address := range p.Config.URLs() {
		lacks, err := p.ask(ctx, address, name+"/", pythonListing)
		if !lacks {
			name = wellKnown
		} else if name != wellKnown {
			_, err = p.ask(ctx, address, wellKnown+"/", pythonListing)
		}
		if err != nil {
			return nil, err
		}
	}
	return p.seen, nil
}

type listing struct {
	accept string
	// file returns the link to one of the package's files.
	file func(page []byte) string
}

var npmListing = listing{"application/vnd.npm.install-v1+json, application/json;q=0.8", func(page []byte) string {
	var doc struct {
		Tags     map[string]string `json:"dist-tags"`
		Versions map[string]struct{ Dist struct{ Tarball string } }
	}
	_ = json.Unmarshal(page, &doc)
	for _, version := range append([]string{doc.Tags["latest"]}, slices.Sorted(maps.Keys(doc.Versions))...) {
		if link := doc.Versions[version].Dist.Tarball; link != "" {
			return link
		}
	}
	return ""
}}

var pythonListing = listing{"application/vnd.pypi.simple.v1+json, text/html;q=0.5", func(page []byte) string {
	var doc struct{ Files []struct{ URL string } }
	if json.Unmarshal(page, &doc) == nil && len(doc.Files) > 0 {
		return doc.Files[len(doc.Files)-1].URL
	}
	at := strings.LastIndex(string(page), "href=")
	if at < 0 {
		return ""
	}
	link := strings.TrimLeft(string(page[at+len("href="):]), `"'`)
	return html.UnescapeString(link[:strings.IndexAny(link+">", `"'> `)])
}}

// ask notes where the package's files are, or reports that the registry lacks it.
// Any other refusal is left for the installer to explain.
func (p *Prober) ask(ctx context.Context, registry, path string, l listing) (lacks bool, err error) {
	resp, err := p.Get(ctx, registry, registry+path, l.accept)
	if err != nil {
		return false, fault.New(fault.ExitFailed, "registry_unreachable", "can't reach the registry %s: %s", registry, fault.From(err).Reason).
			Fix("check your network, and the registry and CA in your package manager's settings")
	}
	defer resp.Body.Close()
	page, _ := io.ReadAll(io.LimitReader(resp.Body, maxListing))
	link := l.file(page)
	file, err := resp.Request.URL.Parse(link)
	if resp.StatusCode != http.StatusOK || link == "" || err != nil {
		return resp.StatusCode == http.StatusNotFound, nil
	}
	// A registry that links to itself may still redirect to a store of files.
	if hostOf(file) != hostOf(resp.Request.URL) {
		p.seen = append(p.seen, file)
	} else if resp, err := p.Get(ctx, registry, file.String(), "*/*"); err == nil {
		resp.Body.Close()
	}
	return false, nil
}

// Seen lists the addresses that were asked, or linked to.
func (p *Prober) Seen() []*url.URL { return p.seen }

// Get follows redirects, and sends a credential only to the registry's own origin.
func (p *Prober) Get(ctx context.Context, registry, address, accept string) (*http.Response, error) {
	for redirects := 0; ; redirects++ {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return nil, err
		}
		req.Header.Set("Accept", accept)
		if i := p.Config.CredentialFor(registry); i >= 0 && strings.HasPrefix(registry, req.URL.Scheme+"://"+hostOf(req.URL)+"/") {
			req.Header.Set("Authorization", p.Config.Credentials[i].Header())
		}
		resp, err := p.Transport.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		resp.Request = req
		p.seen = append(p.seen, req.URL)
		next, err := resp.Location()
		if err != nil || resp.StatusCode/100 != 3 || redirects == maxRedirects {
			return resp, nil
		}
		resp.Body.Close()
		address = next.String()
	}
}
