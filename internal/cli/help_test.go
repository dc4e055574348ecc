package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func wholeTree() *cobra.Command {
	root := Root()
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
