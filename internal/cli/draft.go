package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/learn"
	"github.com/bulkhead/bulkhead/internal/text"
)

// review is one use of `draft`.
type review struct {
	cmd                          *cobra.Command
	flags                        *serverFlags
	accept, discard, yes, asJSON bool

	caller config.Caller
	name   string
	file   learn.File
	// config is nil for a command line.
	config  *config.Config
	command []string
}

func draftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "draft NAME | [grants] -- COMMAND...",
		Short: "Show, accept or discard what learn has drafted",
		Long: `Show what learn has drafted for a server. With --accept it asks on the terminal, and
edits the config as grant does; for a command line it offers to write an entry.
Grant flags are added to the draft, which is how you take a suggestion.`,
		Example: "  bulkhead draft weather\n  bulkhead draft weather --accept --read ~/maps\n  bulkhead draft -- npx -y acme-mcp",
	}
	r := &review{cmd: cmd, flags: addServerFlags(cmd)}
	cmd.Flags().BoolVar(&r.accept, "accept", false, "ask, and then write the draft to the config")
	cmd.Flags().BoolVar(&r.discard, "discard", false, "remove the draft")
	cmd.Flags().BoolVar(&r.yes, "yes", false, "don't ask")
	cmd.Flags().BoolVar(&r.asJSON, "json", false, "report as JSON")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if r.accept && r.discard || r.yes && !r.accept {
			return fault.Usage("these flags don't go together").Fix("give --accept or --discard, or neither to see the draft")
		}
		if err := r.find(args); err != nil {
			return err
		}
		if r.config != nil && !r.accept && len(r.flags.grants) > 0 {
			return fault.Usage("a grant flag is added to the draft only as that is accepted").Fix("add --accept, or leave it out")
		}
		if r.discard {
			found, err := r.file.Discard()
			if err != nil {
				return err
			}
			return r.report(text.Line(r.name)+map[bool]string{true: ": the draft is discarded\n", false: " has no draft\n"}[found], map[string]any{"server": r.name, "discarded": found})
		}
		d, err := r.file.Read()
		if err != nil {
			return err
		}
		if d == nil {
			return fault.New(fault.ExitFailed, "no_draft", "%s has no draft", r.name).Fix("have a client start it with bulkhead learn, by the same name or with the same command")
		}
		if r.accept {
			return r.take(d)
		}
		return r.show(d)
	}
	return cmd
}

// find doesn't compile a server of the config, which may need what only its client knows.
func (r *review) find(args []string) (err error) {
	if r.caller, err = config.FindCaller(); err != nil {
		return err
	}
	f := r.flags
	if len(args) == 1 && r.cmd.ArgsLenAtDash() != 0 && f.name == "" {
		if r.config, err = loadConfig(f.config); err != nil {
			return err
		}
		r.name, err = r.config.Called(args[0])
		r.file = learn.OfEntry(r.caller.Dirs.State, r.config.File, r.name)
		return err
	}
	m, err := f.manifest(r.cmd, args)
	if err == nil {
		r.name, r.command, r.file = m.Name, args, learn.OfLine(r.caller.Dirs.State, m.Name, m.Image, args)
	}
	return err
}

func (r *review) report(words string, data any) error {
	return printOutcome(r.cmd.OutOrStdout(), r.asJSON, words, data)
}

func (r *review) show(d *learn.Draft) error {
	words := d.Words(r.name)
	data := map[string]any{"server": r.name, "since": d.Since, "hosts": d.Hosts(), "narrows": d.Narrows, "full": d.Full,
		"refused": append([]learn.Refusal{}, d.Refused...), "suggestions": append([]learn.Suggestion{}, d.Suggestions...)}
	if r.config != nil {
		return r.report(words+"Nothing is granted yet. To accept the draft, add --accept.\n", data)
	}
	data["command"] = r.line(d)
	return r.report(words+r.lineInWords(d)+"To make it an entry of your config instead, add --accept.\n", data)
}

// line is the command line that runs the server under the draft.
func (r *review) line(d *learn.Draft) []string {
	words := []string{"bulkhead", "run"}
	for flag, value := range map[string]string{"--name": r.flags.name, "--config": r.flags.config} {
		if value != "" {
			words = append(words, flag+"="+value)
		}
	}
	slices.Sort(words[2:])
	for _, g := range d.Grants(r.flags.grants) {
		switch isSwitch := r.cmd.Flags().Lookup(g.Flag).NoOptDefVal != ""; {
		case !isSwitch:
			words = append(words, "--"+g.Flag, g.Value)
		case g.Value == "true":
			words = append(words, "--"+g.Flag)
		default:
			words = append(words, "--"+g.Flag+"="+g.Value)
		}
	}
	if len(r.command) > 0 {
		words = append(words, "--")
	}
	return append(words, r.command...)
}

func (r *review) lineInWords(d *learn.Draft) string {
	return "The line for your client:\n  " + text.Line(text.Shell(r.line(d)...)) + "\n"
}

func (r *review) take(d *learn.Draft) error {
	shown, grants := d.Words(r.name), d.Grants(r.flags.grants)
	if r.config == nil {
		shown += r.lineInWords(d)
	}
	fmt.Fprint(r.cmd.ErrOrStderr(), shown)
	var err error
	if r.config != nil {
		err = grant(r.cmd, r.config, r.name, grants, r.yes, r.asJSON)
	} else {
		err = r.writeEntry(grants)
	}
	if err != nil {
		return err
	}
	grown, err := r.file.Settle(d)
	if grown {
		warn(r.name + " has reached more hosts meanwhile; they are not granted, and stay in the draft")
	}
	warn("every outside host stays open for as long as your client starts it with learn; change that to: bulkhead run " + r.name)
	return err
}

func (r *review) writeEntry(grants []config.Grant) error {
	own, err := config.Load(r.caller, "")
	if err != nil {
		return err
	}
	if r.flags.config != "" {
		return fault.Usage("an entry is written only to %s", own.File).Fix("leave out --config, or use the line above")
	}
	if own.Written(r.name) != "" {
		return fault.Usage("%s has a server %s already", own.File, r.name).Fix("use the line above, or rename that server")
	}
	entry, err := config.LooseFromLine(r.caller, r.name, r.command, grants)
	if err != nil {
		return err
	}
	subject := text.Line(r.name + " to " + own.File)
	if !r.yes {
		if err := confirm("The entry:\n  " + text.Line(strings.TrimSpace(entry.Written())) + "\nAdd " + subject + "?"); err != nil {
			return err
		}
	}
	if err := entry.Insert(r.cmd.Context()); err != nil {
		return err
	}
	return r.report("added "+subject+"\n", map[string]any{"server": r.name, "file": own.File})
}
