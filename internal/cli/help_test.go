package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func wholeTree() *cobra.Command {
	root := rootCommand()
	root.InitDefaultHelpCmd()
	return root
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	if !cmd.Hidden {
		visit(cmd)
		for _, sub := range cmd.Commands() {
			eachCommand(sub, visit)
		}
	}
}

var shellWord = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)

// arguments returns what a line of an example passes to bulkhead.
func arguments(line string) (args []string, found bool) {
	for _, word := range shellWord.FindAllString(line, -1) {
		switch {
		case !found:
			found = word == "bulkhead"
		case slices.Contains([]string{"|", ">", ">>", "<", "&&", "#"}, word):
			return args, true
		default:
			args = append(args, strings.Trim(word, `'"`))
		}
	}
	return args, found
}

// parses checks the flags, the count of arguments and the values of grants, and runs nothing.
func parses(t *testing.T, args []string) (*cobra.Command, error) {
	cmd, rest, err := wholeTree().Find(args)
	if err != nil {
		return cmd, err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return cmd, err
	}
	var grants []config.Grant
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if v, ok := f.Value.(grantValue); ok {
			grants = *v.grants
		}
	})
	home := t.TempDir()
	if _, err := config.FromFlags(config.Caller{Dirs: dirs.Standard(home), Dir: home + "/project"}, "", []string{"true"}, grants); err != nil {
		return cmd, err
	}
	return cmd, cmd.ValidateArgs(cmd.Flags().Args())
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	eachCommand(wholeTree(), func(cmd *cobra.Command) {
		shown := false
		for line := range strings.Lines(cmd.Example) {
			args, found := arguments(line)
			if !found {
				continue
			}
			used, err := parses(t, args)
			if err != nil || slices.Contains(args, "--yes") {
				t.Errorf("%s: it must parse, and not show --yes: %v", strings.TrimSpace(line), err)
			}
			shown = shown || strings.HasPrefix(used.CommandPath()+" ", cmd.CommandPath()+" ")
		}
		if !shown {
			t.Errorf("%s has no Example of itself", cmd.CommandPath())
		}
	})
	for _, line := range []string{"rnu x", "run --raed . -- x", "run --memory lots -- x", "doctor x", "completion csh"} {
		if _, err := parses(t, strings.Fields(line)); err == nil {
			t.Errorf("%s passes for an example", line)
		}
	}
}

func TestHelpShowsEveryCommandAndFlagOnce(t *testing.T) {
	root := wholeTree()
	eachCommand(root, func(cmd *cobra.Command) {
		var out strings.Builder
		root.SetOut(&out)
		testbed.Must(t, cmd.Help())
		want := []string{regexp.QuoteMeta("Examples:\n" + cmd.Example)}
		for _, sub := range cmd.Commands() {
			if !sub.Hidden {
				want = append(want, `(?m)^  `+sub.Name()+` +`+regexp.QuoteMeta(sub.Short))
			}
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				want = append(want, `(?m)^  (-\w,|   ) --`+f.Name+`[ \[]`)
			}
		})
		for _, pattern := range want {
			if n := len(regexp.MustCompile(pattern).FindAllString(out.String(), -1)); n != 1 {
				t.Errorf("the help of %s has %s %d times", cmd.CommandPath(), pattern, n)
			}
		}
	})
}
