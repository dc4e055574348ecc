package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/approval/desk"
	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

type approveFlags struct{ yes, list, refuse, asJSON bool }

// outcome is an item with what became of it: approved, declined or pending.
type outcome struct {
	approval.Item
	State string `json:"state"`
}

func approveCommand() *cobra.Command {
	var f approveFlags
	cmd := &cobra.Command{
		Use:   "approve [NAME]",
		Short: "Review the held changes and the calls that await a person",
		Long: `Show each held change and waiting call, and ask about it on the terminal. NAME is
a server, or the id of one item. A change that you don't approve stays held; a
call is refused.`,
		Example: "  bulkhead approve github\n  bulkhead approve --list",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&f.yes, "yes", false, "don't ask")
	cmd.Flags().BoolVar(&f.list, "list", false, "show them, and decide nothing")
	cmd.Flags().BoolVar(&f.refuse, "refuse", false, "refuse them")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "report as JSON")
	// Scripts pass one --config to every command. What is pending is the user's, whichever config it came from.
	cmd.Flags().String("config", "", "has no effect")
	_ = cmd.Flags().MarkHidden("config")
	addTenantFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.list && (f.yes || f.refuse) {
			return fault.Usage("--list decides nothing").Fix("leave out either it or the flag that decides")
		}
		host, err := openHost()
		if err != nil {
			return err
		}
		d, err := dirsOf(cmd)
		if err != nil {
			return err
		}
		entries, err := desk.Pending(d)
		entries = slices.DeleteFunc(entries, func(e desk.Entry) bool { return len(args) > 0 && args[0] != e.Server && args[0] != e.ID })
		out := cmd.OutOrStdout()
		if f.asJSON {
			out = io.Discard
		}
		if len(entries) == 0 && err == nil {
			fmt.Fprintln(out, text.Line(strings.Join(append([]string{"nothing awaits approval"}, args...), " for ")))
		}
		outcomes, unstarted := []outcome{}, config.Unapproved{}.Unstarted(d)
		for _, e := range entries {
			e.Detail += warningRows(nil, unstarted[e.ID])
			state, failure := f.settle(out, host.Audit, e)
			outcomes = append(outcomes, outcome{e.Item, state})
			if err == nil {
				err = failure
			}
		}
		if f.asJSON {
			err = errors.Join(err, printJSON(cmd.OutOrStdout(), map[string]any{"items": outcomes}))
		}
		return err
	}
	return cmd
}

// settle shows one entry, and returns its state afterwards.
func (f approveFlags) settle(out io.Writer, log audit.Recorder, e desk.Entry) (state string, err error) {
	decision := approval.Decision{Approved: !f.refuse, By: approval.Terminal}
	if f.list || f.yes || f.refuse {
		fmt.Fprint(out, describeItem(e.Item))
	} else if err = confirm(describeItem(e.Item) + "Approve this?"); err != nil {
		declined := fault.From(err).Code == "declined"
		if !declined {
			fmt.Fprint(out, describeItem(e.Item))
		}
		if !declined || !e.Awaited() {
			return "pending", err
		}
		decision.Approved = false
	}
	if f.list {
		return "pending", nil
	}
	if err := e.Decide(log, decision); err != nil {
		return "pending", err
	}
	if state = "declined"; decision.Approved {
		state = "approved"
	}
	fmt.Fprintln(out, text.Line(e.Server)+": "+state)
	return state, nil
}

func describeItem(item approval.Item) string {
	heading := item.Server + ": " + item.Summary
	if item.Tenant != "" {
		heading = "tenant " + item.Tenant + ", " + heading
	}
	id := "  id " + item.ID
	if !item.Expires.IsZero() {
		id += fmt.Sprintf(", refused in %s", time.Until(item.Expires).Round(time.Second))
	}
	return text.Line(heading) + "\n" + showChange(id, item.Detail)
}
