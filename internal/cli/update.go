package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dev"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// updateResult is one server's entry in the output.
type updateResult struct {
	Server string `json:"server"`
	// State is current, installed, updated, pending or failed, and under --check also available.
	State   string             `json:"state"`
	From    []lockfile.Package `json:"from,omitempty"`
	To      []lockfile.Package `json:"to,omitempty"`
	Changes []string           `json:"changes,omitempty"`
	Diff    string             `json:"diff,omitempty"`
	Error   *fault.Error       `json:"error,omitempty"`
}

// updater moves the packages of the servers that it is given.
type updater struct {
	*servers
	// cfg is nil for a command line.
	cfg             *config.Config
	out             io.Writer
	all, check, yes bool
	results         []*updateResult
}

func updateCommand() *cobra.Command {
	var u updater
	cmd := &cobra.Command{
		Use:   "update NAME... | --all | [grants] -- COMMAND...",
		Short: "Move servers to the newest packages that their lines allow, after showing what changes",
		Long: `Install what a server's line comes to today, beside the version in use, and show how its
packages, tools, prompts and instructions differ. Nothing moves until you accept.
Servers that are running keep their version until they next start.`,
		Example: "  bulkhead update github\n  bulkhead update --all --check\n  bulkhead update -- npx -y @modelcontextprotocol/server-memory",
	}
	flags := addServerFlags(cmd)
	cmd.Flags().BoolVar(&u.all, "all", false, "update every server of the config")
	cmd.Flags().BoolVar(&u.check, "check", false, "only ask for newer releases, and install nothing")
	cmd.Flags().BoolVar(&u.yes, "yes", false, "don't ask")
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names, compile, err := u.choose(cmd, flags, args)
		if err != nil {
			return err
		}
		if u.out, u.results = cmd.OutOrStdout(), []*updateResult{}; *asJSON {
			u.out = io.Discard
		}
		if u.servers, err = openQuietly(cmd.Context()); err != nil {
			return err
		}
		for _, name := range names {
			if m, failed := compile(name); u.ctx.Err() == nil && !u.done(name, m) {
				err = cmp.Or(err, u.one(name, m, failed))
			}
		}
		if *asJSON {
			err = cmp.Or(printJSON(cmd.OutOrStdout(), map[string]any{"servers": u.results}), err)
		}
		return interrupted(u.ctx, err)
	}
	return cmd
}

func (u *updater) choose(cmd *cobra.Command, flags *serverFlags, args []string) (names []string, compile func(string) (*manifest.Manifest, error), err error) {
	line := cmd.ArgsLenAtDash() >= 0 || cmd.Flags().Changed("image")
	switch {
	case u.all == (line || len(args) > 0):
		return nil, nil, fault.Usage("say what to update").Fix("give servers' names, or --all, or -- and a command")
	case line:
		return serversToInstall(cmd, flags, args)
	case len(flags.grants) > 0 || flags.name != "":
		return nil, nil, fault.Usage("these flags are for a command line").Fix("leave them out, or put -- before a command")
	}
	if u.cfg, err = loadConfig(flags.config); err != nil {
		return nil, nil, err
	}
	compile = func(name string) (*manifest.Manifest, error) { return u.cfg.Server(name) }
	for _, name := range args {
		if _, err := compile(name); err != nil {
			return nil, nil, err
		}
	}
	if names = args; u.all {
		if names, err = u.cfg.Names(""); len(names) == 0 {
			warn(u.cfg.File + " names no server, so there is nothing to update")
		}
	}
	return names, compile, err
}

// done reports whether a server has been moved along with another.
func (u *updater) done(name string, m *manifest.Manifest) bool {
	return slices.ContainsFunc(u.results, func(r *updateResult) bool { return r.Server == name || m != nil && r.Server == m.Name })
}

// one reports its own failure, so that one server's doesn't stop the rest.
func (u *updater) one(name string, m *manifest.Manifest, err error) error {
	first := len(u.results)
	if m != nil {
		name = m.Name
	}
	result := &updateResult{Server: name, State: "current"}
	u.results = append(u.results, result)
	own := false
	if err == nil {
		own, err = dev.Supplies(m)
	}
	switch {
	case own || err != nil:
	case u.check:
		err = u.ask(m, result)
	default:
		err = u.move(m, result)
	}
	for _, r := range u.results[first:] {
		if err == nil {
			fmt.Fprintln(u.out, text.Line(r.Server+": "+r.words()))
		} else if r.Error = fault.From(err); r.State != "pending" {
			r.State = "failed"
		}
	}
	if err != nil {
		warn(name + ": " + err.Error())
		return exitStatus(fault.ExitFailed)
	}
	return nil
}

func (r *updateResult) words() string {
	state := r.State
	if state == "current" {
		state = "nothing to update"
	}
	for i, p := range r.To {
		state += map[bool]string{true: ": ", false: ", "}[i == 0] + p.String()
	}
	return state
}

func (u *updater) ask(m *manifest.Manifest, result *updateResult) error {
	releases, err := install.Check(u.ctx, u.host, m)
	for _, r := range releases {
		result.State, result.From, result.To = "available", append(result.From, r.Installed), append(result.To, r.Available)
	}
	return err
}

func printReleases(out io.Writer, releases []install.Release) {
	for _, r := range releases {
		fmt.Fprintf(out, "%s\n  to review it: %s\n", text.Line(fmt.Sprintf("%s: %s is available, and %s is in use", r.Server, r.Available, r.Installed)), text.Line(r.Remedy))
	}
}
