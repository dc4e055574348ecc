package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway"
	"github.com/bulkhead/bulkhead/internal/manage"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/tenant"
)

type serveFlags struct {
	config, profile string
	manage          bool
	http            *httpFlags
	flags           *pflag.FlagSet
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve all servers of the config as one, each in its own sandbox",
		Example: `  bulkhead serve
  bulkhead serve --profile work --http 127.0.0.1:8080`,
	}
	f := &serveFlags{http: addHTTPFlags(cmd), flags: cmd.Flags()}
	addConfigFlag(cmd, &f.config, "read servers")
	nonEmptyVar(cmd.Flags(), &f.profile, "profile", "serve only the servers of the profile `NAME`")
	cmd.Flags().BoolVar(&f.manage, "manage", false, "offer the agent tools to find, connect and inspect servers; a person approves whatever connects or widens")
	refuseBadFlags(cmd, f.http)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := f.http.untilSignal(cmd.Context())
		if len(args) > 0 {
			return refuse(ctx, f.http, fault.Usage("serve takes no server or command").Fix("choose servers with --profile, or serve one with: bulkhead run"))
		}
		return f.serve(ctx)
	}
	return cmd
}

func (f *serveFlags) load() (*config.Config, error) {
	if _, err := f.http.chosen(); err != nil {
		return nil, err
	}
	return loadConfig(f.config)
}

func (f *serveFlags) serve(ctx context.Context) error {
	cfg, err := f.load()
	if err != nil {
		return refuse(ctx, f.http, err)
	}
	s, err := openServers(ctx, func(server string) io.Writer { return labelled(server) })
	if err != nil {
		return refuse(ctx, f.http, err)
	}
	s.host.Publishes = true
	overHTTP, _ := f.http.chosen()
	if overHTTP && cfg.Tenancy() != nil {
		return f.serveTenants(s, cfg)
	}
	g := gateway.Many(s.instanceHost(), filepath.Join(s.host.Dirs.State, "lists"))
	roster := &roster{profile: f.profile, gateway: g, log: s.host.Audit}
	apply := roster.applier(s, f.manage)
	if err := apply(cfg); err != nil {
		return refuse(ctx, f.http, err)
	}
	if len(g.Status()) == 0 && !f.manage {
		warn("there is no server to serve yet: add one to " + cfg.File)
	}
	live := &liveConfig{command: "serve", config: cfg}
	go live.follow(ctx, func(cfg *config.Config) error {
		if overHTTP && cfg.Tenancy() != nil {
			return errTenantsAdded
		}
		return apply(cfg)
	}, s.board.Changed)
	err = s.serve(g, f.http, func() status.Process {
		p := live.describe()
		if unfit := roster.unfit.Load(); unfit != nil {
			p.Servers = slices.Clone(*unfit)
		}
		return p
	})
	if errors.Is(err, gateway.ErrClientGone) {
		return nil
	}
	return err
}

// roster keeps a gateway's servers in step with the config.
type roster struct {
	profile, tenant string
	gateway         *gateway.Gateway
	log             audit.Recorder
	served          []string
	// unfit holds the servers whose entries mean nothing here. The others are served without them.
	unfit atomic.Pointer[[]status.Server]
}

func (r *roster) apply(cfg manage.Servers) error {
	names, err := cfg.Names(r.profile)
	if err != nil {
		return err
	}
	var manifests []*manifest.Manifest
	var unfit []status.Server
	for _, name := range names {
		m, err := cfg.Server(name)
		recordExcess(r.log, err)
		switch {
		case err == nil:
			tenant.MakeFolders(r.tenant, m)
			manifests = append(manifests, m)
		case slices.Contains(r.served, name):
			return err
		default:
			warn(name + " is not served: " + err.Error())
			unfit = append(unfit, status.Server{Name: name, State: status.Failed, Error: err.Error()})
		}
	}
	r.served = nil
	for _, m := range manifests {
		r.served = append(r.served, m.Name)
	}
	r.unfit.Store(&unfit)
	r.gateway.Update(manifests)
	return nil
}

// labelled shows a server's lines on stderr, under its name.
type labelled string

func (name labelled) Write(line []byte) (int, error) {
	_, err := os.Stderr.WriteString("[" + string(name) + "] " + string(line))
	return len(line), err
}
