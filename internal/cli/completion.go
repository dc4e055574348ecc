package cli

import (
	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/fault"
)

func completionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print the script with which a shell completes commands, servers and flags",
		Long: `Print the script with which a shell completes commands, servers, profiles and flags.
The .deb and the .rpm install it for bash, zsh and fish. Bash needs the package
bash-completion, and zsh a folder that is in its fpath.`,
		Example: `  bulkhead completion bash > ~/.local/share/bash-completion/completions/bulkhead
  bulkhead completion zsh > ~/.zfunc/_bulkhead
  bulkhead completion fish > ~/.config/fish/completions/bulkhead.fish
  bulkhead completion powershell | Out-String | Invoke-Expression`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs)(cmd, args) != nil {
			return fault.Usage("completion takes one shell's name").Fix("give bash, zsh, fish or powershell")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch root, out := cmd.Root(), cmd.OutOrStdout(); args[0] {
		case "bash":
			return root.GenBashCompletionV2(out, true)
		case "zsh":
			return root.GenZshCompletion(out)
		case "fish":
			return root.GenFishCompletion(out, true)
		default:
			return root.GenPowerShellCompletionWithDesc(out)
		}
	}
	return cmd
}
