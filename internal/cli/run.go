package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/transport/stdio"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run NAME | [grants] -- COMMAND...",
		Short: "Run one MCP server, confined, for a client on stdio",
		Example: `  bulkhead run --write ~/notes -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  bulkhead run github`,
	}
	flags, http := addServerFlags(cmd), addHTTPFlags(cmd)
	refuseBadFlags(cmd, http)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := http.untilSignal(cmd.Context())
		m, err := flags.manifest(cmd, args)
		if err != nil {
			return refuse(ctx, http, unstarted(err))
		}
		return run(ctx, cmd.Name(), m, flags, http)
	}
	return cmd
}

// refuseBadFlags has the client told of a flag that can't be parsed.
func refuseBadFlags(cmd *cobra.Command, http *httpFlags) {
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return refuse(context.Background(), http, fault.Usage("%w", err).Fix("see: %s --help", cmd.CommandPath()))
	})
}

func run(ctx context.Context, command string, m *manifest.Manifest, flags *serverFlags, http *httpFlags) error {
	overHTTP, err := http.chosen()
	if err != nil {
		return refuse(ctx, http, err)
	}
	ctx, withdraw := context.WithCancelCause(ctx)
	defer withdraw(nil)
	s, err := openServers(ctx, ownStderr)
	if err != nil {
		return refuse(ctx, http, err)
	}
	if l := flags.lesson; l != nil {
		s.host.Witness, s.stderr = l, func(string) io.Writer { return tee{l, os.Stderr} }
	}
	s.host.Publishes = true
	g, err := gateway.One(ctx, s.instanceHost(), m)
	if err != nil {
		return refuse(ctx, http, err)
	}
	live := &liveConfig{command: command, config: flags.loaded}
	if live.config != nil {
		go live.follow(ctx, func(cfg *config.Config) error {
			next, err := cfg.Server(m.Name, flags.grants...)
			if isWithdrawn(err) {
				withdraw(err)
				return nil
			}
			if err == nil && flags.lesson != nil {
				next, err = flags.widen(cfg, next, nil)
			}
			if err == nil {
				g.Update([]*manifest.Manifest{next})
			}
			recordExcess(s.host.Audit, err)
			return err
		}, s.board.Changed)
	}
	err = s.serve(g, http, live.describe)
	if cause := context.Cause(ctx); isWithdrawn(cause) {
		return fault.From(cause).Within(m.Name + " was stopped")
	}
	if overHTTP {
		return err
	}
	if f, ok := errors.AsType[*fault.Error](err); ok && f.Code == stdio.CodeExited {
		// Its last lines are on stderr already.
		if reason, _, _ := strings.Cut(f.Reason, "\n"); f.Exit != 0 {
			warn(reason)
		}
		return exitStatus(f.Exit)
	}
	if last := s.last.Load(); last != nil && (err == nil || errors.Is(err, gateway.ErrClientGone)) {
		return exitStatus((*last)())
	}
	return err
}

// isWithdrawn reports whether a sound config no longer has the server, or has it disabled. Then no earlier grant stands.
func isWithdrawn(err error) bool {
	return err != nil && slices.Contains([]string{"unknown_server", "server_disabled"}, fault.From(err).Code)
}
