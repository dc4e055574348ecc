// Package dashboard is `bulkhead ui`: one page over all of a user's Bulkhead
// processes. It knows them only through the state folder.
package dashboard

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/transport/endpoint"
)

const (
	readTimeout = 30 * time.Second
	lastAnswers = 5 * time.Second
	mostHeaders = 64 << 10 // a browser sends the cookies of every other port too
)

// Dashboard is a listener on loopback, with a token that lasts as long as it does.
type Dashboard struct {
	caller   config.Caller
	log      audit.Recorder
	listener net.Listener
	token    string

	mu       sync.Mutex
	activity *activity
	changes  []*change
}

// Listen puts the port on record as Bulkhead's own, so no sandbox can reach it.
// The address is a port, or a loopback host and a port.
func Listen(caller config.Caller, log audit.Recorder, address string) (*Dashboard, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if !isLoopback(host) || port == "" {
		return nil, fault.Usage("the dashboard listens only on loopback, and %q is not there", address).
			Fix("give a port; from another machine, forward that port with ssh -L")
	}
	ln, err := listeners.Listen(caller.Dirs, net.JoinHostPort(host, port))
	if err != nil {
		return nil, fault.New(fault.ExitUsage, "listen_failed", "can't listen on %q: %w", address, err).Fix("give another port, or leave out --listen to get a free one")
	}
	return &Dashboard{caller: caller, log: log, listener: ln, token: endpoint.NewToken(), activity: newActivity(caller.Dirs.Audit())}, nil
}

// Port is the one that it listens on.
func (d *Dashboard) Port() int { return d.listener.Addr().(*net.TCPAddr).Port }

// URL is the page's address, which alone opens nothing.
func (d *Dashboard) URL() string { return "http://" + d.listener.Addr().String() + "/" }

// Link has the token in its fragment, which a browser puts in no request or referrer.
func (d *Dashboard) Link() string { return d.URL() + "#token=" + d.token }

// Close is for a dashboard that may not have been served.
func (d *Dashboard) Close() { _ = d.listener.Close() }

// Serve answers until ctx ends.
func (d *Dashboard) Serve(ctx context.Context) error {
	server := &http.Server{Handler: d.handler(), ReadTimeout: readTimeout, MaxHeaderBytes: mostHeaders}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(d.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	last, cancel := context.WithTimeout(context.Background(), lastAnswers)
	defer cancel()
	if err := server.Shutdown(last); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
