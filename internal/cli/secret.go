package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/secret"
	"github.com/bulkhead/bulkhead/internal/text"
)

func secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "secret",
		Short:   "Keep secrets in the system's keyring, for `from: keyring:NAME`",
		Example: "  bulkhead secret set github\n  bulkhead secret list",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	asJSON := cmd.PersistentFlags().Bool("json", false, "report as JSON")
	addTenantFlag(cmd)
	withStore := func(run func(*cobra.Command, *secret.Store, []string, bool) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			d, err := dirsOf(cmd)
			if err != nil {
				return err
			}
			return run(cmd, secret.OpenStore(d), args, *asJSON)
		}
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "set NAME",
		Short:   "Store a secret, typed unseen or read from standard input",
		Example: "  bulkhead secret set github\n  gh auth token | bulkhead secret set github",
		Args:    secretName,
		RunE:    withStore(setSecret),
	}, &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the names of stored secrets",
		Example: "  bulkhead secret list",
		Args:    cobra.NoArgs,
		RunE:    withStore(listSecrets),
	}, &cobra.Command{
		Use:     "rm NAME",
		Aliases: []string{"remove"},
		Short:   "Remove a stored secret",
		Example: "  bulkhead secret rm github",
		Args:    secretName,
		RunE:    withStore(removeSecret),
	})
	return cmd
}

// secretName never quotes the arguments, which may hold the value.
func secretName(cmd *cobra.Command, args []string) error {
	if len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "=") {
		return fault.Usage("this takes one name, and never a value, which other programs could see on a command line").
			Fix("run %s NAME", cmd.CommandPath())
	}
	if len(args) == 0 {
		return errors.New("the secret's name is missing")
	}
	return secret.CheckName(args[0])
}

func setSecret(cmd *cobra.Command, store *secret.Store, args []string, asJSON bool) error {
	name := args[0]
	var in io.Reader = os.Stdin
	if term.IsTerminal(int(os.Stdin.Fd())) {
		typed, err := readUnseen("value of " + name + ": ")
		if err != nil {
			return err
		}
		in = strings.NewReader(typed)
	}
	value, err := secret.Read(in)
	if err == nil && strings.TrimSpace(value) == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return fault.Usage("secret %s was not stored: %w", name, err).Fix("type the value, or pipe it in")
	}
	if err := store.Set(cmd.Context(), name, value); err != nil {
		return err
	}
	entry, err := store.Entry(name)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), entry)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "stored %s in %s\nuse it as: from: keyring:%[1]s\n", name, placeOf(store, entry))
	return err
}

func placeOf(store *secret.Store, e secret.Entry) string {
	if e.Place == secret.InFile {
		return "a private file, not encrypted (" + text.Line(store.File()) + ")"
	}
	return "the system's keyring"
}

func listSecrets(cmd *cobra.Command, store *secret.Store, _ []string, asJSON bool) error {
	entries, err := store.List()
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), entries)
	}
	if len(entries) == 0 {
		warn("no secrets are stored")
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, e := range entries {
		fmt.Fprintf(table, "%s\tin %s\n", text.Line(e.Name), placeOf(store, e))
	}
	return table.Flush()
}

func removeSecret(cmd *cobra.Command, store *secret.Store, args []string, asJSON bool) error {
	entry, err := store.Entry(args[0])
	if errors.Is(err, secret.ErrNotFound) {
		return fault.New(fault.ExitFailed, "secret_not_found", "%w", err).Fix("see: bulkhead secret list")
	}
	if err == nil {
		err = store.Remove(cmd.Context(), entry.Name)
	}
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), entry)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "removed %s from %s\n", entry.Name, placeOf(store, entry))
	return err
}
