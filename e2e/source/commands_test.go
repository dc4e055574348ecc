package source

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkhead/bulkhead/internal/cli"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
)

func wholeTree() *cobra.Command {
	root := cli.Root()
	root.InitDefaultHelpCmd()
	return root
}

var takesServer = regexp.MustCompile(`^(\w+(?: [A-Z]+)*) (?:SERVER$|NAME \| \[grants\])`)

// parse checks a line's flags, its arguments and the values of its grants, and runs nothing.
func parse(t *testing.T, args []string) (*cobra.Command, error) {
	cmd, rest, err := wholeTree().Find(args)
	if err != nil {
		return cmd, err
	}
	var grants []config.Grant
	takesGrants := cmd.Flags().Lookup("allow") != nil
	err = cmd.Flags().ParseAll(rest, func(f *pflag.Flag, value string) error {
		if takesGrants && slices.ContainsFunc(config.Flags(), func(g config.Flag) bool { return g.Name == f.Name }) {
			grants = append(grants, config.Grant{Flag: f.Name, Value: value})
		}
		return cmd.Flags().Set(f.Name, value)
	})
	if err != nil {
		return cmd, err
	}
	words, command := cmd.Flags().Args(), []string{"true"}
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		command = words[dash:]
	}
	if err := cmd.ValidateArgs(words); err != nil {
		return cmd, err
	}
	if cmd.PreRunE != nil { // which refuses the flags that have no effect
		if err := cmd.PreRunE(cmd, words); err != nil {
			return cmd, err
		}
	}
	// A command that takes a server counts its arguments only when it runs.
	if use := takesServer.FindStringSubmatch(cmd.Use); use != nil && !cmd.Flags().Changed("image") {
		want, got := len(strings.Fields(use[1])), len(words)
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			got = dash + 1
		}
		if got != want {
			return cmd, errors.New("the arguments are not those of: " + cmd.Use)
		}
	}
	if cmd.Flags().Changed("yes") {
		return cmd, errors.New("no example may show --yes")
	}
	home := t.TempDir()
	t.Setenv("SSH_AUTH_SOCK", home+"/agent")
	_, err = config.FromFlags(config.Caller{Dirs: dirs.Standard(home), Dir: home + "/project"}, "", command, grants)
	return cmd, err
}

func TestAWrongLineDoesNotParse(t *testing.T) {
	for _, line := range []string{"rnu x", "run --raed . -- x", "run --memory lots -- x", "run node x.js", "call tool x", "doctor x", "completion csh", "approve --yes"} {
		if _, err := parse(t, strings.Fields(line)); err == nil {
			t.Errorf("%s passes for an example", line)
		}
	}
}

func TestEachCommandLineOfTheManualParses(t *testing.T) {
	count := 0
	for _, block := range blocks(t) {
		for _, args := range commandLines(block.text) {
			count++
			if _, err := parse(t, args); err != nil {
				t.Errorf("%s: %q: %v", block.place, args, err)
			}
		}
	}
	if count < 50 {
		t.Errorf("only %d lines were found", count)
	}
}

// A line in running text may leave out its arguments, or have words such as NAME for them.
func TestEachCommandAndFlagInTheManualsTextExists(t *testing.T) {
	for name, page := range pages(t) {
		for _, span := range regexp.MustCompile("`(bulkhead [a-z][^`]*)`").FindAllStringSubmatch(page, -1) {
			args := commandLines(strings.ReplaceAll(span[1], "\n", " "))[0]
			if dash := slices.Index(args, "--"); dash >= 0 {
				args = args[:dash]
			}
			cmd, rest, err := wholeTree().Find(args)
			if err != nil {
				t.Errorf("%s: %s: %v", name, span[1], err)
				continue
			}
			cmd.InitDefaultHelpFlag()
			for _, word := range rest {
				if flag, ok := strings.CutPrefix(word, "--"); ok && cmd.Flag(strings.Split(flag, "=")[0]) == nil {
					t.Errorf("%s: %s: there is no %s", name, span[1], word)
				}
			}
		}
	}
}

func TestEachCommandHasExamplesThatParseAndIsInTheREADME(t *testing.T) {
	readme := pages(t)["README.md"]
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		shown := false
		for _, args := range commandLines(cmd.Example) {
			used, err := parse(t, args)
			if err != nil {
				t.Errorf("%q: %v", args, err)
			}
			shown = shown || strings.HasPrefix(used.CommandPath()+" ", cmd.CommandPath()+" ")
		}
		if !shown {
			t.Errorf("%s has no Example of itself", cmd.CommandPath())
		}
		if cmd.Parent() == cmd.Root() && !regexp.MustCompile("(?m)^\\| [^|]*`"+cmd.Name()+"[ `]").MatchString(readme) {
			t.Errorf("the README's table lacks %s", cmd.Name())
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(wholeTree())
}
