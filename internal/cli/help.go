package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/style"
)

const helpWidth = 110

type commandGroup struct{ title, names string }

// commandGroups orders the help of the root. What it leaves out is listed last.
func commandGroups() []commandGroup {
	return []commandGroup{
		{"Run", "run serve code exec tools call proxy"},
		{"Add servers", "import search add learn draft install update lock"},
		{"Grant", "grant approve secret login token"},
		{"Inspect", "status ui logs audit explain doctor"},
	}
}

// helpCommand differs from cobra's in that an unknown command is a fault.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Show a command's flags and examples",
		Example: "  bulkhead help run\n  bulkhead help secret set",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			var names []string
			if topic, rest, err := cmd.Root().Find(args); err == nil && len(rest) == 0 {
				for _, sub := range topic.Commands() {
					if !sub.Hidden {
						names = append(names, sub.Name())
					}
				}
			}
			return suggest(fixed(names...))(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return fault.Usage("there is no command %q", strings.Join(args, " ")).Fix("see: bulkhead --help")
			}
			return topic.Help()
		},
	}
}

func printHelp(cmd *cobra.Command, _ []string) {
	out := cmd.OutOrStdout()
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(out, "\n%s\n%s\n", style.For(out).Strong(title+":"), strings.TrimRight(body, "\n"))
		}
	}
	fmt.Fprintln(out, cmp.Or(cmd.Long, cmd.Short))
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	usage := "  " + cmd.UseLine()
	if strings.Contains(usage, " -- ") {
		usage = strings.TrimSuffix(usage, " [flags]") // there they would be the command's
	}
	if !cmd.Runnable() {
		usage = ""
	}
	if cmd.HasAvailableSubCommands() {
		usage = strings.TrimLeft(usage+"\n  "+cmd.CommandPath()+" COMMAND", "\n")
	}
	section("Usage", usage)
	section("Examples", cmd.Example)
	listCommands(cmd, section)

	own, grants := &pflag.FlagSet{SortFlags: true}, &pflag.FlagSet{SortFlags: true}
	add := func(f *pflag.Flag) {
		if _, ok := f.Value.(grantValue); ok {
			grants.AddFlag(f)
		} else {
			own.AddFlag(f)
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	section("Flags", own.FlagUsagesWrapped(helpWidth))
	section("Grants", grants.FlagUsagesWrapped(helpWidth))
	if cmd.HasAvailableSubCommands() {
		_, _ = io.WriteString(out, "\nFor a command's flags and examples: "+cmd.CommandPath()+" COMMAND --help\n")
	}
}

func listCommands(cmd *cobra.Command, section func(title, body string)) {
	left := slices.DeleteFunc(slices.Clone(cmd.Commands()), func(c *cobra.Command) bool { return c.Hidden })
	row := func(c *cobra.Command) string { return fmt.Sprintf("  %-*s %s\n", c.NamePadding(), c.Name(), c.Short) }
	last := "Commands"
	if !cmd.HasParent() {
		last = "Other"
		for _, group := range commandGroups() {
			var rows strings.Builder
			for name := range strings.FieldsSeq(group.names) {
				if i := slices.IndexFunc(left, func(c *cobra.Command) bool { return c.Name() == name }); i >= 0 {
					rows.WriteString(row(left[i]))
					left = slices.Delete(left, i, i+1)
				}
			}
			section(group.title, rows.String())
		}
	}
	var rows strings.Builder
	for _, c := range left {
		rows.WriteString(row(c))
	}
	section(last, rows.String())
}
