package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/adopt"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
)

type importFlags struct {
	yes, undo, check, dryRun, asJSON bool
	scope                            adopt.Scope
	grants                           []config.Grant
}

func importCommand() *cobra.Command {
	f := &importFlags{}
	cmd := &cobra.Command{
		Use:   "import [FILE...]",
		Short: "Confine the servers in your MCP clients' configs",
		Long: `Confine the servers in the configs of Claude Desktop, Claude Code, Cursor, VS Code,
Windsurf, Gemini CLI, Codex and Zed, or in the files given.

It shows what it would change, and asks on the terminal. Each server is then installed and
started confined. If it lists its tools, its entry is rewritten to start through Bulkhead,
and its tokens move to the secret store. With --server, the grant flags of run add to the plan.`,
		Example: `  bulkhead import
  bulkhead import ~/.cursor/mcp.json --server weather --allow api.weather.example:443
  bulkhead import --check
  bulkhead import --undo --server github`,
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.yes, "yes", false, "don't ask")
	flags.BoolVar(&f.undo, "undo", false, "bring the original entries back")
	flags.BoolVar(&f.check, "check", false, "change nothing, and exit with 1 if any server is unconfined")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the plan, and stop")
	flags.BoolVar(&f.asJSON, "json", false, "print the result as JSON")
	flags.StringArrayVar(&f.scope.Servers, "server", nil, "only the server `NAME` (repeats)")
	for _, flag := range config.Flags() {
		addGrantFlag(cmd, flag, &f.grants).Hidden = true
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f.scope.Files = args
		switch {
		case f.check && (f.undo || f.dryRun):
			return fault.Usage("--check goes with neither --undo nor --dry-run").Fix("give one of them")
		case len(f.grants) > 0 && (len(f.scope.Servers) == 0 || f.check || f.undo):
			return fault.Usage("a grant is for the import of a server that is named").Fix("add --server NAME, without --check or --undo")
		}
		caller, err := config.FindCaller()
		if err != nil {
			return err
		}
		if f.undo {
			return f.runUndo(cmd.Context(), caller)
		}
		return f.run(cmd.Context(), caller)
	}
	return cmd
}

func (f *importFlags) run(ctx context.Context, caller config.Caller) error {
	r, err := adopt.Survey(ctx, caller, f.scope)
	if err == nil && !f.check {
		err = r.Propose(ctx, f.grants)
	}
	if err != nil {
		return err
	}
	if planned := len(r.In(adopt.Planned)); planned > 0 {
		if err := f.consent(r.Plan(), "Import "+adopt.Count(planned, "server")+"?"); err != nil {
			return err
		}
		if !f.dryRun {
			ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			if err := r.Apply(ctx, warn); err != nil {
				return err
			}
		}
	}
	switch err := f.print(r); {
	case err != nil:
		return err
	case len(r.Unreadable) > 0 && !f.check:
		return exitStatus(fault.ExitUsage)
	case len(r.In(adopt.Failed)) > 0, f.check && len(r.Unreadable)+len(r.In(adopt.Unconfined)) > 0:
		return exitStatus(fault.ExitFailed)
	}
	return nil
}

func (f *importFlags) runUndo(ctx context.Context, caller config.Caller) error {
	r, err := adopt.Imports(caller, f.scope)
	if err != nil {
		return err
	}
	if len(r.Servers) == 0 && !f.asJSON {
		_, err := fmt.Println("There is no import to undo.")
		return err
	}
	if len(r.Servers) > 0 {
		if err := f.consent(r.UndoPlan(), "Undo the import of "+adopt.Count(len(r.Servers), "server")+"?"); err != nil || f.dryRun && !f.asJSON {
			return err
		}
	}
	if len(r.Servers) > 0 && !f.dryRun {
		if err := r.Undo(ctx); err != nil {
			return err
		}
	}
	if err := f.print(r); err != nil || len(r.In(adopt.Failed)) == 0 {
		return err
	}
	return exitStatus(fault.ExitFailed)
}

// consent shows a plan where the question is asked, and else on standard output.
func (f *importFlags) consent(plan, question string) error {
	if f.asJSON {
		return agree(io.Discard, f.yes || f.dryRun, plan+"\n", question)
	}
	return agree(os.Stdout, f.yes || f.dryRun, plan+"\n", question)
}

func (f *importFlags) print(r *adopt.Report) error {
	if f.asJSON {
		return printJSON(os.Stdout, r)
	}
	_, err := fmt.Print(r.Table())
	return err
}
