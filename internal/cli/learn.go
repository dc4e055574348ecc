package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/learn"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/tier"
)

func learnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "learn NAME | [grants] -- COMMAND...",
		Short: "Run a server with every outside host open, and draft the rules that it needs",
		Long: `Run a server for a client as run does, but with every outside host open, and keep a
draft of the hosts and ports that it reaches. Inward addresses, and files and
variables that are not granted, stay closed. Secrets stay brokered.

Nothing is granted until you accept the draft, with bulkhead draft.`,
		Example: "  bulkhead learn weather\n  bulkhead learn --read ~/docs -- npx -y acme-mcp",
	}
	flags, http := addServerFlags(cmd), addHTTPFlags(cmd)
	refuseBadFlags(cmd, http)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := http.untilSignal(cmd.Context())
		m, err := flags.startLesson(cmd, args)
		if err != nil {
			return refuse(ctx, http, unstarted(err))
		}
		return run(ctx, cmd.Name(), m, flags, http)
	}
	return cmd
}

func (f *serverFlags) startLesson(cmd *cobra.Command, args []string) (*manifest.Manifest, error) {
	base, err := f.manifest(cmd, args)
	if err != nil {
		return nil, err
	}
	caller, err := config.FindCaller()
	if err != nil {
		return nil, err
	}
	f.lesson = &learn.Lesson{Dirs: caller.Dirs, Notify: warn}
	// The line itself is not repeated: it may hold a token, and clients keep stderr in their logs.
	f.lesson.File, f.lesson.Review = learn.OfLine(caller.Dirs.State, base.Name, base.Image, args), "to review it, run the same line in a terminal, with draft in place of learn"
	if f.loaded != nil {
		f.lesson.File = learn.OfEntry(caller.Dirs.State, f.loaded.File, base.Name)
		if len(f.grants) == 0 {
			f.lesson.Review = "to review it: " + tier.Command(base, "draft", base.Name)
		}
	}
	return f.widen(f.loaded, base, args)
}

// widen opens base for learning. It came from cfg or, if that is nil, from the command.
func (f *serverFlags) widen(cfg *config.Config, base *manifest.Manifest, command []string) (*manifest.Manifest, error) {
	caller, err := config.FindCaller()
	if err != nil {
		return nil, err
	}
	open, err := config.ForLearning(caller, cfg, f.name, command, f.grants, base)
	if err != nil {
		return nil, err
	}
	open.Origin.SecretFiles = slices.Clone(base.Origin.SecretFiles) // with those of a command line's --config
	return open, f.lesson.Follow(base, open)
}
