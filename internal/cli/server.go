package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/learn"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// serverFlags holds the flags that describe a SERVER.
type serverFlags struct {
	config string
	name   string
	grants []config.Grant
	// noCatalog is set for a command that the catalog doesn't apply to.
	noCatalog bool
	// loaded is the config that the server was named from, if it was.
	loaded *config.Config
	// lesson is set under `learn`.
	lesson *learn.Lesson
}

// grantValue records a flag as it was typed. Its faults wait until the
// manifest is compiled, so that `run` can tell them to its client.
type grantValue struct {
	flag   config.Flag
	grants *[]config.Grant
}

func (v grantValue) Set(value string) error {
	*v.grants = append(*v.grants, config.Grant{Flag: v.flag.Name, Value: value})
	return nil
}

func (v grantValue) String() string { return "" }

func (v grantValue) Type() string {
	if v.flag.Switch {
		return "bool"
	}
	return "string"
}

// addServerFlags gives cmd the grant flags, --name and --config.
func addServerFlags(cmd *cobra.Command) *serverFlags {
	f := addGrantFlags(cmd)
	nonEmptyVar(cmd.Flags(), &f.name, "name", "call the server `NAME`, in place of a name derived from its command")
	refuseIdleFlags(cmd)
	return f
}

// addGrantFlags is addServerFlags without --name.
func addGrantFlags(cmd *cobra.Command) *serverFlags {
	f := &serverFlags{}
	for _, flag := range config.Flags() {
		addGrantFlag(cmd, flag, &f.grants)
	}
	addConfigFlag(cmd, &f.config, "read servers")
	return f
}

func addGrantFlag(cmd *cobra.Command, flag config.Flag, grants *[]config.Grant) *pflag.Flag {
	added := cmd.Flags().VarPF(grantValue{flag, grants}, flag.Name, "", flag.Help)
	if flag.Switch {
		added.NoOptDefVal = "true"
	}
	return added
}

func (f *serverFlags) caller() (config.Caller, error) {
	caller, err := config.FindCaller()
	caller.NoCatalog = f.noCatalog
	return caller, err
}

// manifest compiles SERVER. args is the tail of cmd's positional arguments: a
// name from the config, or what follows `--`.
func (f *serverFlags) manifest(cmd *cobra.Command, args []string) (*manifest.Manifest, error) {
	dash := cmd.ArgsLenAtDash()
	switch {
	case len(args) == 0 && cmd.Flags().Changed("image"):
		return f.fromFlags(nil)
	case len(args) == 0:
		return nil, fault.Usage("no server was given").Fix("give a name from the config, or -- and a command")
	case dash >= 0 && dash <= cmd.Flags().NArg()-len(args):
		return f.fromFlags(args)
	case len(args) > 1:
		return nil, fault.Usage("%s is followed by more arguments", text.Shell(args[0])).
			Fix("give a name from the config alone, or put -- before the whole command; repeat a flag for each of its values")
	case f.name != "":
		return nil, fault.Usage("--name can't rename a server of the config").Fix("leave it out, or put -- before a command")
	}
	caller, err := f.caller()
	if err != nil {
		return nil, err
	}
	if f.loaded, err = config.Load(caller, f.config); err != nil {
		return nil, err
	}
	return f.loaded.Server(args[0], f.grants...)
}

func (f *serverFlags) fromFlags(command []string) (*manifest.Manifest, error) {
	return f.line(func(caller config.Caller, name string, grants []config.Grant) (*manifest.Manifest, error) {
		return config.FromFlags(caller, name, command, grants)
	})
}

// line compiles the flags alone. It checks a config only if --config names one.
func (f *serverFlags) line(compile func(config.Caller, string, []config.Grant) (*manifest.Manifest, error)) (*manifest.Manifest, error) {
	caller, err := f.caller()
	if err != nil {
		return nil, err
	}
	m, err := compile(caller, f.name, f.grants)
	if err != nil || f.config == "" {
		return m, err
	}
	cfg, err := config.Load(caller, f.config)
	if err != nil {
		return nil, err
	}
	warn("no grant or limit in " + cfg.File + " applies to a command line; they belong to the servers that it names")
	m.Origin.SecretFiles = slices.Concat(m.Origin.SecretFiles, cfg.SecretFiles(), []string{cfg.File})
	return m, nil
}
