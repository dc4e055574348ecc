package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/text"
)

// lockResult is one server's entry in the output.
type lockResult struct {
	Server string `json:"server"`
	// State is unchanged, added, changed, removed or failed. Under --check it is unchanged, drifted or failed.
	State   string       `json:"state"`
	Changes []string     `json:"changes,omitempty"`
	Diff    string       `json:"diff,omitempty"`
	Error   *fault.Error `json:"error,omitempty"`
}

// locker makes or checks one config's lock.
type locker struct {
	*servers
	cfg        *config.Config
	file       *lockfile.File
	out        io.Writer
	check, yes bool
}

func lockCommand() *cobra.Command {
	var l locker
	cmd := &cobra.Command{
		Use:   "lock",
		Short: "Write each server's packages, image and tools to bulkhead.lock, beside the config",
		Long: `Install and start each server of the config, and write what it is and what it offers
to bulkhead.lock. A machine with that file installs exactly what it names, and holds
any tool that differs. What is already locked does not move: update does that.`,
		Example: "  bulkhead lock --config team/bulkhead.yaml\n  bulkhead lock --check --config team/bulkhead.yaml",
		Args:    cobra.NoArgs,
	}
	var file string
	addConfigFlag(cmd, &file, "read servers")
	cmd.Flags().BoolVar(&l.check, "check", false, "write nothing, and fail if the config or a server differs from the lock")
	cmd.Flags().BoolVar(&l.yes, "yes", false, "don't ask")
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if l.out = cmd.OutOrStdout(); *asJSON {
			l.out = io.Discard
		}
		if l.cfg, err = loadConfig(file); err != nil {
			return err
		}
		if l.servers, err = openQuietly(cmd.Context()); err != nil {
			return err
		}
		results, err := l.run()
		if *asJSON && results != nil {
			err = cmp.Or(printJSON(cmd.OutOrStdout(), map[string]any{"file": l.path(), "servers": results}), err)
		}
		return interrupted(l.ctx, err)
	}
	return cmd
}

func (l *locker) path() string { return lockfile.Beside(l.cfg.File) }

func (l *locker) remedy() string {
	if l.cfg.File == l.host.Dirs.ConfigFile() {
		return "bulkhead lock"
	}
	return text.Shell("bulkhead", "lock", "--config", l.cfg.File)
}

func (l *locker) run() ([]lockResult, error) {
	names, err := l.cfg.Names("")
	names = slices.DeleteFunc(names, l.cfg.Shared) // a lock goes to machines with other policies
	if err == nil {
		l.file, err = lockfile.Read(l.path())
	}
	switch {
	case err != nil:
		return nil, err
	case l.file == nil && l.check:
		return nil, fault.New(fault.ExitFailed, "no_lock", "there is no %s", l.path()).Fix("write it with: %s", l.remedy())
	case l.file == nil && len(names) == 0:
		return nil, fault.Usage("%s names no server, so there is nothing to lock", l.cfg.File).Fix("add one, or name another file with --config")
	case l.file == nil:
		l.file = lockfile.New()
	}
	results := []lockResult{}
	for _, name := range names {
		result := lockResult{Server: name}
		err := l.one(&result)
		if l.ctx.Err() != nil {
			return nil, l.ctx.Err()
		}
		results = append(results, l.report(result, err))
	}
	for _, name := range slices.Sorted(maps.Keys(l.file.Servers)) {
		// One that is only disabled keeps its entry.
		if _, err := l.cfg.Server(name); err != nil && fault.From(err).Code == "unknown_server" {
			result := lockResult{Server: name, State: "drifted", Changes: []string{"the config no longer has it"}}
			if err = nil; !l.check {
				result.State, err = "removed", l.edit(func(f *lockfile.File) { delete(f.Servers, name) })
			}
			results = append(results, l.report(result, err))
		}
	}
	switch {
	case slices.ContainsFunc(results, func(r lockResult) bool { return r.State == "drifted" }):
		return results, fault.New(fault.ExitFailed, install.CodeDrift, "%s is out of date", l.path()).Fix("if the changes are meant, a person can run: %s", l.remedy())
	case slices.ContainsFunc(results, func(r lockResult) bool { return r.State == "failed" }):
		return results, exitStatus(fault.ExitFailed)
	case !l.check:
		err = l.edit(func(*lockfile.File) {})
	}
	if err == nil {
		fmt.Fprintln(l.out, text.Line(l.path()), "is up to date")
	}
	return results, err
}

func (l *locker) edit(change func(*lockfile.File)) error {
	return lockfile.Edit(l.ctx, l.host.Dirs.State, l.path(), change)
}

func (l *locker) report(result lockResult, err error) lockResult {
	if err != nil {
		result.State, result.Error = "failed", fault.From(err)
		warn(result.Server + ": " + err.Error())
		return result
	}
	detail := result.Changes
	if l.check && result.Diff != "" {
		detail = append(slices.Clone(detail), result.Diff)
	}
	fmt.Fprint(l.out, showChange(result.Server+": "+result.State, strings.Join(detail, "\n")))
	return result
}
