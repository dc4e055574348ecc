package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/transport/endpoint"
)

const (
	tokenVariable = "BULKHEAD_TOKEN"
	shortToken    = 16
)

// httpFlags choose Streamable HTTP toward clients in place of stdio.
type httpFlags struct {
	set    *pflag.FlagSet
	config endpoint.Config
}

func addHTTPFlags(cmd *cobra.Command) *httpFlags {
	f := &httpFlags{set: pflag.NewFlagSet("http", pflag.ContinueOnError)}
	c := &f.config
	f.set.StringVar(&c.Addr, "http", "", "serve Streamable HTTP at /mcp on this `address`; a port alone is on loopback")
	f.set.BoolVar(&c.NoAuth, "no-auth", false, "with --http on loopback, ask for no bearer token")
	nonEmptyVar(f.set, &c.CertFile, "tls-cert", "with --http, serve TLS with the certificate chain in this PEM `file`")
	nonEmptyVar(f.set, &c.KeyFile, "tls-key", "the PEM `file` with that certificate's key")
	f.set.StringArrayVar(&c.Hosts, "http-host", nil, "with --http, another `name` by which clients reach the endpoint (repeats)")
	f.set.StringArrayVar(&c.Origins, "http-origin", nil, "with --http, an `origin` whose web pages may use the endpoint (repeats)")
	f.set.IntVar(&c.MaxSessions, "max-sessions", endpoint.DefaultMaxSessions, "with --http, the most sessions open at once")
	f.set.DurationVar(&c.SessionIdle, "session-idle", endpoint.DefaultSessionIdle, "with --http, how long an unused session lasts")
	f.set.DurationVar(&c.Drain, "drain", endpoint.DefaultDrain, "with --http, how long running calls may take after SIGTERM")
	cmd.Flags().AddFlagSet(f.set)
	addTelemetryFlags(cmd)
	return f
}

// chosen reports whether --http was given, and refuses its companions without it.
func (f *httpFlags) chosen() (chosen bool, err error) {
	if f.set.Changed("http") {
		if f.config.Drain < 0 {
			err = fault.Usage("--drain is below zero").Fix("give 0s to stop at once")
		}
		return true, err
	}
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fault.Usage("--%s needs --http", flag.Name).Fix("add --http 127.0.0.1:8080, or leave it out to serve on stdio")
		}
	})
	return false, err
}

// serve answers clients until ctx ends.
func (f *httpFlags) serve(ctx context.Context, d dirs.Dirs, gateway transport.Gateway) error {
	e, err := endpoint.Listen(d, f.config)
	if err != nil {
		return err
	}
	defer e.Close()
	token, advice, err := f.token(d, e)
	if err != nil {
		return err
	}
	f.announce(e, advice)
	return e.Serve(ctx, gateway, token, warn)
}

func (f *httpFlags) announce(e *endpoint.Endpoint, advice string) {
	if !e.Addr().Addr().IsLoopback() && f.config.CertFile == "" {
		advice += "\n  the token and all messages cross the network in clear: add --tls-cert and --tls-key, or put a TLS proxy in front"
	}
	warn("listening on " + e.URL() + "\n  " + advice)
}

// untilSignal allows for a drain.
func (f *httpFlags) untilSignal(ctx context.Context) context.Context {
	if f.set.Changed("http") {
		return untilSignal(ctx, f.config.Drain)
	}
	return untilSignal(ctx, 0)
}

// token returns the bearer token, and words that say where to find it.
func (f *httpFlags) token(d dirs.Dirs, e *endpoint.Endpoint) (token, advice string, err error) {
	if f.config.NoAuth {
		return "", "no token is asked for: any program or user on this machine can call the tools", nil
	}
	if token, err = givenToken(); err != nil {
		return "", "", err
	} else if token == "" {
		// One for each port, so that a client of one endpoint can't use another.
		path := filepath.Join(d.State, "http", fmt.Sprintf("%d.token", e.Addr().Port()))
		token, err = endpoint.StoredToken(path)
		return token, "the bearer token is in " + path, err
	}
	advice = "the bearer token is the value of " + tokenVariable
	if len(token) < shortToken {
		advice += ", which is short enough to guess"
	}
	return token, advice, nil
}

// givenToken is empty if the variable is not set.
func givenToken() (string, error) {
	value, given := os.LookupEnv(tokenVariable)
	if !given {
		return "", nil
	}
	token, err := endpoint.ParseToken(value)
	if err != nil {
		return "", fault.Usage("%s: %w", tokenVariable, err).Fix("unset it to have a token generated")
	}
	return token, nil
}
