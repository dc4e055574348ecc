package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dashboard"
	"github.com/bulkhead/bulkhead/internal/fault"
)

func uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a dashboard of all that you are running, on loopback",
		Long: `Serve a page that shows your running servers, their calls and connections, what
was denied, and what awaits your approval. Whoever has its link can approve and
grant, so the link is printed only on a terminal, or with --json. It is also
kept in a private file, and is new at each start.`,
		Example: "  bulkhead ui\n  bulkhead ui --listen 7070",
		Args:    cobra.NoArgs,
	}
	address := cmd.Flags().String("listen", "0", "listen on this port or loopback `address`; 0 is a free port")
	asJSON := cmd.Flags().Bool("json", false, "print the address and the link as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := untilSignal(cmd.Context(), 0)
		caller, err := config.FindCaller()
		if err != nil {
			return err
		}
		host, err := openHost()
		if err != nil {
			return err
		}
		d, err := dashboard.Listen(caller, host.Audit, *address)
		if err != nil {
			return err
		}
		defer d.Close()
		file := filepath.Join(host.Dirs.State, "ui", fmt.Sprintf("%d.link", d.Port()))
		if err := atomicfile.Write(file, []byte(d.Link()+"\n")); err != nil {
			return fault.New(fault.ExitFailed, "token_failed", "can't save the dashboard's link: %w", err).Fix("see that the state folder is writable and has room")
		}
		defer os.Remove(file)
		warn("listening on " + d.URL() + "\n  the link that opens it is in " + file)
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), map[string]string{"url": d.URL(), "link": d.Link()})
		} else if term.IsTerminal(int(os.Stdout.Fd())) {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "\nOpen this, and keep it to yourself. Ctrl-C stops the dashboard.\n\n  %s\n\n", d.Link())
		}
		if err != nil {
			return err
		}
		return d.Serve(ctx)
	}
	return cmd
}
