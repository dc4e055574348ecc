package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/code"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/tenant"
	"github.com/bulkhead/bulkhead/internal/transport/endpoint"
)

var errTenantsAdded = errors.New("the config now has tenants, and this endpoint was started for one token\n  restart it")

// serveTenants is `serve --http` for a config with tenants.
func (f *serveFlags) serveTenants(s *servers, cfg *config.Config) error {
	for _, flag := range []string{"no-auth", "profile", "max-sessions", "manage"} {
		if f.flags.Changed(flag) {
			return fault.Usage("--%s can't go with the tenants of %s, who each have a token, a profile and a quota", flag, cfg.File).Fix("leave it out")
		}
	}
	house, err := tenant.NewHouse(s.ctx, cfg, tenant.Options{Host: s.host, Open: s.openTenant, Idle: f.http.config.SessionIdle, Changed: s.board.Changed})
	if err != nil {
		return err
	}
	defer house.Close()
	advice := "each tenant has a token of its own"
	if _, set := os.LookupEnv(tokenVariable); set {
		advice += ", and " + tokenVariable + " opens nothing"
	}
	if shared := tenant.Shared(cfg); shared != nil {
		advice += "\n  tenants have these in common, for want of ${tenant} or keyring:\n    " + strings.Join(shared, "\n    ")
	}
	live := &liveConfig{command: "serve", config: cfg}
	go live.follow(s.ctx, house.Apply, s.board.Changed)
	defer s.board.Publish(s.host.Dirs.State, func() status.Process {
		p := live.describe()
		p.Servers = house.Status()
		return p
	}, warn)()
	e, err := endpoint.Listen(s.host.Dirs, f.http.config)
	if err != nil {
		return err
	}
	defer e.Close()
	f.http.announce(e, advice)
	return e.ServeBehind(s.ctx, house, warn)
}

// tenantGateway implements tenant.Gateway.
type tenantGateway struct {
	*gateway.Gateway
	roster *roster
}

func (s *servers) openTenant(host compartment.Host, profile string) tenant.Gateway {
	theirs := &servers{ctx: s.ctx, host: host, board: s.board, code: code.NewShared()}
	theirs.serving.Store(true)
	theirs.stderr = func(server string) io.Writer { return labelled(host.Dirs.Tenant + "/" + server) }
	g := gateway.Many(theirs.instanceHost(), filepath.Join(host.Dirs.State, "lists"))
	return tenantGateway{g, &roster{profile: profile, gateway: g, log: host.Audit, tenant: host.Dirs.Tenant}}
}

func (g tenantGateway) Apply(cfg *config.Config) error { return g.roster.apply(cfg) }

func (g tenantGateway) Status() []status.Server {
	return append(g.Gateway.Status(), *g.roster.unfit.Load()...)
}

// makeOperatorsFolders lets the operator's own commands, such as lock, start a server with ${tenant} in a write grant.
func (s *servers) makeOperatorsFolders(m *manifest.Manifest) {
	if s.host.Dirs.Tenant == "" && m.Origin.File != "" {
		tenant.MakeFolders(config.NoTenant, m)
	}
}

func addTenantFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().String("tenant", "", "act for the tenant `NAME` of a shared endpoint")
}

// dirsOf returns the folders of the tenant that --tenant names, or else the user's own.
func dirsOf(cmd *cobra.Command) (dirs.Dirs, error) {
	d, err := dirs.Find()
	flag := cmd.Flag("tenant")
	if err != nil || flag == nil || !flag.Changed {
		return d, err
	}
	if err := config.CheckTenantName(flag.Value.String()); err != nil {
		return d, fault.Usage("--tenant: %w", err).Fix("see the names with: bulkhead status")
	}
	return d.ForTenant(flag.Value.String()), nil
}
