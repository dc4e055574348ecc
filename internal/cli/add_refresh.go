package cli

import (
	"fmt"
	"slices"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/mcpregistry"
	"github.com/bulkhead/bulkhead/internal/tier"
)

type refreshed struct {
	Server   string        `json:"server"`
	Registry string        `json:"registry"`
	Status   string        `json:"status,omitempty"`
	Tier     manifest.Tier `json:"tier,omitempty"`
	Error    *fault.Error  `json:"error,omitempty"`
}

// refreshAll renews what starts know of the registry. It changes no entry and approves nothing.
func (a *adder) refreshAll(names []string) error {
	if len(a.flags.grants)+len(a.settings) > 0 || a.flags.name+a.kind+a.address != "" || a.dryRun {
		return fault.Usage("--refresh takes only names of the config's servers, --config and --json").Fix("leave the other flags out")
	}
	listings := a.config.Listings()
	for _, name := range names {
		if !slices.ContainsFunc(listings, func(l config.Listing) bool { return l.Server == name }) {
			return fault.New(fault.ExitUsage, "unknown_server", "%s has no server %q that comes from a registry", a.config.File, name).Fix("leave the name out to refresh all")
		}
	}
	results := []refreshed{}
	var outcome error
	for _, l := range listings {
		if len(names) > 0 && !slices.Contains(names, l.Server) {
			continue
		}
		r := refreshed{Server: l.Server, Registry: l.Ref}
		var err error
		if r.Status, err = a.renew(l); err != nil {
			warn(l.Server + ": " + err.Error())
			r.Error = fault.From(err)
		} else if m, err := a.config.Server(l.Server); err == nil {
			r.Tier = m.Trust.Tier
		}
		if results = append(results, r); err != nil || r.Status == tier.Deleted {
			outcome = exitStatus(fault.ExitFailed)
		}
		if err == nil && !a.asJSON {
			fmt.Fprintf(a.cmd.OutOrStdout(), "%s: %s is %s\n", r.Server, r.Registry, r.Status)
		}
	}
	if a.asJSON {
		if err := printJSON(a.cmd.OutOrStdout(), map[string]any{"servers": results}); err != nil {
			return err
		}
	} else if len(results) == 0 {
		warn("no server in " + a.config.File + " comes from a registry")
	}
	return outcome
}

func (a *adder) renew(l config.Listing) (status string, err error) {
	client, store := a.client, tier.Open(a.client.Dirs.State)
	client.Registry, client.Fresh = a.config.RegistryAt(l.Registry), true
	server, err := client.Get(a.cmd.Context(), l.Ref)
	if err == nil {
		return server.Status, store.Keep(server.Receipt())
	}
	// A registry may hide what it has deleted.
	if old, _ := store.Receipt(l.Registry, l.Ref); old != nil && fault.From(err).Code == mcpregistry.CodeNotFound {
		old.Status = tier.Deleted
		return old.Status, store.Keep(*old)
	}
	return "", err
}
