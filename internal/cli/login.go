package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/oauth"
	"github.com/bulkhead/bulkhead/internal/transport/reach"
)

type loginFlags struct {
	grants                    []config.Grant
	config, name              string
	scopes                    []string
	noBrowser, logout, asJSON bool
}

func loginCommand() *cobra.Command {
	var f loginFlags
	cmd := &cobra.Command{
		Use:     "login NAME | -- MCP-REMOTE-LINE...",
		Short:   "Log in to a remote server with OAuth",
		Long:    "Approve access to a remote server of the config in a browser. The tokens go in the secret store, and are renewed from then on.",
		Example: "  bulkhead login docs\n  bulkhead login docs --no-browser --scope read\n  bulkhead login docs --logout",
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) },
	}
	addConfigFlag(cmd, &f.config, "read servers")
	nonEmptyVar(cmd.Flags(), &f.name, "name", "the `NAME` that an mcp-remote line is run under, if it is given one")
	cmd.Flags().StringArrayVar(&f.scopes, "scope", nil, "also ask for this `SCOPE` (repeats)")
	cmd.Flags().BoolVar(&f.noBrowser, "no-browser", false, "only print the page to open")
	cmd.Flags().BoolVar(&f.logout, "logout", false, "remove the stored tokens instead")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "report as JSON")
	for _, flag := range config.Flags() {
		if slices.Contains([]string{"allow", "private", "ca"}, flag.Name) { // an mcp-remote line has no entry to hold them
			addGrantFlag(cmd, flag, &f.grants)
		}
	}
	addTenantFlag(cmd)
	return cmd
}

func (f *loginFlags) manifest(cmd *cobra.Command, args []string, tenant string) (*manifest.Manifest, error) {
	if cmd.ArgsLenAtDash() == 0 || len(args) > 1 || f.name != "" {
		return (&serverFlags{config: f.config, name: f.name, grants: f.grants}).manifest(cmd, args)
	}
	cfg, err := loadConfig(f.config)
	if err != nil {
		return nil, err
	}
	return cfg.ForTenant(tenant).Server(args[0], f.grants...)
}

func (f *loginFlags) run(cmd *cobra.Command, args []string) error {
	if f.logout && (f.noBrowser || len(f.scopes)+len(f.grants) > 0) {
		return fault.Usage("--logout only removes the stored tokens, so the flags of a login have no effect").Fix("leave them out")
	}
	ctx := cmd.Context()
	d, err := dirsOf(cmd)
	if err != nil {
		return err
	}
	m, err := f.manifest(cmd, args, d.Tenant)
	if err != nil {
		return err
	}
	if m.Remote == nil {
		return fault.Usage("%s runs here, and only a remote server has a login", m.Name).Fix("give a local server its credentials under secrets")
	}
	state, words := "logged_in", "logged in to "
	if f.logout {
		var had bool
		if had, err = oauth.Logout(ctx, d, m); had {
			state, words = "logged_out", "logged out of "
		} else {
			state, words = "no_login", "there was no login to "
		}
	} else if err = m.Trust.Refused(); err == nil {
		err = f.login(ctx, d, m)
	}
	if err != nil {
		return err
	}
	return printOutcome(cmd.OutOrStdout(), f.asJSON, words+m.Name+"\n", map[string]string{"server": m.Name, "state": state})
}

func (f *loginFlags) login(ctx context.Context, d dirs.Dirs, m *manifest.Manifest) error {
	log, err := audit.Open(d.Audit())
	if err != nil {
		return err
	}
	defer log.Close()
	if err := observed.follow(d, log); err != nil {
		return err
	}
	site, err := reach.Open(ctx, d, log, m)
	if err != nil {
		return err
	}
	defer site.Close()
	return oauth.NewAccount(d, m, site).Login(ctx, strings.Fields(strings.Join(f.scopes, " ")), func(page string) {
		warn("to log in to " + m.Name + ", open this page in a browser on this machine:\n  " + page)
		if !f.noBrowser {
			openBrowser(page)
		}
	})
}

// openBrowser starts the first opener that exists. The page is printed anyway.
func openBrowser(page string) {
	var openers [][]string
	for _, entry := range filepath.SplitList(os.Getenv("BROWSER")) {
		openers = append(openers, []string{entry}, strings.Fields(entry))
	}
	switch runtime.GOOS {
	case "darwin":
		openers = append(openers, []string{"open"})
	case "windows":
		openers = append(openers, []string{"rundll32", "url.dll,FileProtocolHandler"})
	default:
		openers = append(openers, []string{"xdg-open"}, []string{"wslview"})
	}
	for _, argv := range openers {
		if i := slices.Index(argv, "%s"); i > 0 {
			argv[i] = page
		} else if len(argv) > 0 {
			argv = append(argv, page)
		} else {
			continue
		}
		if cmd := exec.Command(argv[0], argv[1:]...); cmd.Start() == nil {
			go func() { _ = cmd.Wait() }()
			return
		}
	}
}
