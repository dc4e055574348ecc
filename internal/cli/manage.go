package cli

import (
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/manage"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// applier returns what puts a config in force. With tools for the agent, that keeps the agent's changes too.
func (r *roster) applier(s *servers, withTools bool) func(*config.Config) error {
	if !withTools {
		return func(cfg *config.Config) error { return r.apply(cfg) }
	}
	manager := manage.New(s.ctx, manage.Options{
		Host: s.host, Profile: r.profile, Serve: r.apply, Status: r.gateway.Status,
		Caveats: func(m *manifest.Manifest) []string { return caveats(s.host.Dirs, m) },
	})
	r.gateway.SetFront(manager.Front)
	return manager.Apply
}
