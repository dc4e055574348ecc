package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

const maxPublished = 16

func listenKeys() []key { return []key{{"publish", many, local, (*draft).addPublished}} }

func (d *draft) addPublished(_, value string) error {
	p, err := manifest.ParsePublished(value)
	switch {
	case err != nil || slices.Contains(d.Publish, p):
		return err
	case slices.ContainsFunc(d.Publish, func(other manifest.Published) bool { return other.Host == p.Host }):
		return fmt.Errorf("port %d of this machine can lead to only one port of the sandbox; keep one", p.Host)
	case len(d.Publish) == maxPublished:
		return fmt.Errorf("at most %d ports can be published", maxPublished)
	}
	d.Publish = append(d.Publish, p)
	return nil
}

// runsHere reports whether there is something to start in a sandbox.
func (d *draft) runsHere() bool { return len(d.Command) > 0 || d.has("image") }

// finishListening checks a url that stands beside a command or an image.
func (d *draft) finishListening() {
	if d.faulty["url"] || d.remote.URL == "" {
		return
	}
	d.Listens = &d.remote
	if u, _ := url.Parse(d.remote.URL); u.Scheme != "http" || !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, strings.ToLower(u.Hostname())) {
		err := errors.New("beside a command, it is where that listens in its sandbox, as in http://localhost:3000/mcp; for a remote server, remove the command")
		if d.foreign { // a client may use either of the two
			err = situationalError{err}
		}
		d.fail([]string{"url"}, d.given["url"], err)
		return
	}
	for _, path := range d.scoped[remote] {
		if strings.HasPrefix(path, "oauth") {
			d.refuse(path, "applies only to a remote server; remove it")
		}
	}
	if port := d.ListenPort(); slices.ContainsFunc(d.Publish, func(p manifest.Published) bool { return p.Inside == port }) {
		d.clash("publish", "url", "port %d is the url's, and calls through a published port would pass no guard; to serve it over HTTP, use --http", port)
	}
}
