package cli

import (
	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// serverFlags holds the flags that describe a SERVER.
type serverFlags struct {
	config string
	name   string
	grants []config.Grant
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
	f := &serverFlags{}
	for _, flag := range config.Flags() {
		added := cmd.Flags().VarPF(grantValue{flag, &f.grants}, flag.Name, "", flag.Help)
		if flag.Switch {
			added.NoOptDefVal = "true"
		}
	}
	cmd.Flags().StringVar(&f.name, "name", "", "call the server `NAME`, in place of a name derived from its command")
	cmd.Flags().StringVar(&f.config, "config", "", "read servers from `FILE`, in place of bulkhead.yaml in the config folder")
	return f
}

// manifest compiles SERVER. args is the tail of cmd's positional arguments: a
// name from the config, or what follows `--`.
func (f *serverFlags) manifest(cmd *cobra.Command, args []string) (*manifest.Manifest, error) {
	if len(args) == 0 || cmd.ArgsLenAtDash() != cmd.Flags().NArg()-len(args) {
		return nil, fault.Usage("no command was given").Fix("put the command after --")
	}
	caller, err := config.FindCaller()
	if err != nil {
		return nil, err
	}
	return config.FromFlags(caller, f.name, args, f.grants)
}

// grantsOnly compiles the flags to a manifest with no command, called name
// unless --name says otherwise.
func (f *serverFlags) grantsOnly(name string) (*manifest.Manifest, error) {
	caller, err := config.FindCaller()
	if err != nil {
		return nil, err
	}
	m, err := config.FromFlags(caller, f.name, nil, f.grants)
	if err == nil && f.name == "" {
		m.Name = name
	}
	return m, err
}
