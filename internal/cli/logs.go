package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/text"
)

func logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logs NAME",
		Short:   "Print what a server has written to stderr",
		Example: "  bulkhead logs github\n  bulkhead logs github --follow",
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing new lines")
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object for each line")
	addTenantFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || strings.ContainsAny(args[0], `/\:`) {
			return fault.Usage("logs needs one server's name").Fix("see the names with: bulkhead status")
		}
		d, err := dirsOf(cmd)
		if err != nil {
			return err
		}
		log := status.NewLogReader(d.State, args[0])
		for ; ; time.Sleep(200 * time.Millisecond) {
			lines, err := log.Read()
			if err == nil {
				err = printLog(cmd.OutOrStdout(), lines, *asJSON)
			}
			switch {
			case err != nil:
				return err
			case *follow:
			case log.Found():
				return nil
			default:
				return fault.New(fault.ExitFailed, "no_log", "no server called %s has written to stderr", text.Shell(args[0])).Fix("see the names with: bulkhead status")
			}
		}
	}
	return cmd
}

func printLog(out io.Writer, lines []status.Line, asJSON bool) error {
	w := bufio.NewWriter(out)
	for _, line := range lines {
		if !asJSON {
			fmt.Fprintln(w, text.Line(line.Time+" "+line.Text))
			continue
		}
		record, err := json.Marshal(line)
		if err != nil {
			return err
		}
		fmt.Fprintln(w, text.JSON(string(record)))
	}
	return w.Flush()
}
