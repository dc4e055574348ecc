package cli

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/style"
	"github.com/bulkhead/bulkhead/internal/text"
)

const auditPoll = 200 * time.Millisecond

type auditFlags struct {
	servers, events, tenants []string
	follow, json             bool
	look                     style.Style
}

func auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "Show what servers did and were refused, oldest first",
		Example: "  bulkhead audit --server github --event egress_blocked\n  bulkhead audit --follow --json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.show(cmd.OutOrStdout()) },
	}
	cmd.Flags().StringArrayVar(&f.servers, "server", nil, "show only the server of this `name` (repeats)")
	cmd.Flags().StringArrayVar(&f.tenants, "tenant", nil, "show only the tenant of this `name` (repeats)")
	nonEmptyListVar(cmd.Flags(), &f.events, "event", "show only this `event` (repeats): "+strings.Join(auditEventNames(), ", "))
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "keep showing new records")
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON record a line")
	cmd.AddCommand(auditVerifyCommand())
	return cmd
}

func auditEventNames() (names []string) {
	for _, e := range audit.Events() {
		names = append(names, string(e))
	}
	return names
}

func (f *auditFlags) show(stdout io.Writer) error {
	for _, e := range f.events {
		if !slices.Contains(audit.Events(), audit.Event(e)) {
			return fault.Usage("there is no event %q", e).Fix("use one of: %s", strings.Join(auditEventNames(), ", "))
		}
	}
	d, err := dirs.Find()
	if err != nil {
		return err
	}
	f.look = style.For(stdout)
	out, log := bufio.NewWriter(stdout), audit.NewReader(d.Audit())
	for {
		readErr := log.Read(func(line audit.Line) error { return f.print(out, line) })
		if err := out.Flush(); err != nil {
			return err
		}
		if readErr != nil || !f.follow {
			return readErr
		}
		time.Sleep(auditPoll)
	}
}

func (f *auditFlags) print(out io.Writer, line audit.Line) (err error) {
	e := line.Entry
	switch {
	case !line.Valid:
		warn(fmt.Sprintf("%s:%d: skipped a line that is not a record\n  check the log: bulkhead audit verify", line.File, line.Number))
	case len(f.servers) > 0 && !slices.Contains(f.servers, e.Server):
	case len(f.tenants) > 0 && !slices.Contains(f.tenants, e.Tenant):
	case len(f.events) > 0 && !slices.Contains(f.events, string(e.Event)):
	case f.json:
		_, err = fmt.Fprintln(out, text.JSON(string(line.Raw)))
	default:
		_, err = fmt.Fprintln(out, auditWords(f.look, e))
	}
	return err
}

func auditWords(look style.Style, e audit.Entry) string {
	when := e.Time
	if t, err := time.Parse(time.RFC3339, when); err == nil {
		when = t.Local().Format("2006-01-02 15:04:05.000")
	}
	words := []string{when, strings.Trim(e.Tenant+"/"+e.Server, "/"), string(e.Event), e.Tool, e.Target, e.Secret}
	if e.Event == audit.Approval || e.Event == audit.ToolResult { // their outcome is in the code alone
		words = append(words, e.Code)
	}
	if e.Count > 1 {
		words = append(words, fmt.Sprintf("(%d times)", e.Count))
	}
	words = slices.DeleteFunc(append(words, e.Reason), func(w string) bool { return w == "" })
	paint := text.Line
	switch e.Event {
	case audit.ToolBlocked, audit.EgressBlocked:
		paint = look.Bad
	case audit.LimitHit, audit.LogRepaired:
		paint = look.Caution
	}
	s := paint(strings.Join(words, "  "))
	if e.Remedy != "" {
		s += "\n  " + text.Line(e.Remedy)
	}
	return s
}
