package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/egress"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/secret"
	"github.com/bulkhead/bulkhead/internal/text"
)

func proxyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "proxy --listen ADDR [grants]",
		Short: "Run the egress proxy alone, on loopback, and print the variables for its clients",
		Example: `  bulkhead proxy --listen 127.0.0.1:3128 --allow '*.example.com:443'
  bulkhead proxy --listen 127.0.0.1:3128 --secret GITHUB_TOKEN@api.github.com > proxy.env`,
		Args: cobra.NoArgs,
	}
	flags := addServerFlags(cmd)
	listen := cmd.Flags().String("listen", "", "listen on the loopback address `ADDR`; port 0 picks a free one")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *listen == "" {
			return fault.Usage("the proxy needs an address").Fix("add --listen 127.0.0.1:3128")
		}
		m, err := flags.line(config.ForProxy)
		if err != nil {
			return unstarted(err)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		return runProxy(ctx, m, *listen, *asJSON)
	}
	return cmd
}

func runProxy(ctx context.Context, m *manifest.Manifest, address string, asJSON bool) error {
	host, err := openHost()
	if err != nil {
		return err
	}
	secrets, err := secret.Resolve(ctx, host.Dirs, m.Secrets)
	if err != nil {
		return err
	}
	gate, err := egress.New(egress.Config{Manifest: m, Secrets: secrets, Audit: host.Audit, Notify: host.Notify, Dirs: host.Dirs})
	if err != nil {
		return err
	}
	defer gate.Close()
	ln, err := egress.ListenProxy(host.Dirs, address)
	if err != nil {
		return err
	}
	defer ln.Close()
	dir, err := os.MkdirTemp("", "bulkhead-proxy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	access := proxyAccess{URL: "http://" + ln.Addr().String()}
	if access.Env, err = clientVariables(gate.Supplies(dir)); err != nil {
		return err
	}
	token := ""
	if len(secrets) > 0 {
		if token, err = access.requireToken(); err != nil {
			return err
		}
	}
	if err := access.print(asJSON); err != nil {
		return err
	}
	warn("proxy listening on " + access.URL + access.advice)
	defer context.AfterFunc(ctx, func() { ln.Close() })()
	return gate.ServeProxy(ln, token)
}

// clientVariables writes the CA's files, if clients need any beyond the host's.
func clientVariables(s egress.Supplies) (map[string]string, error) {
	env := s.Placeholders
	if !s.Required {
		return env, nil
	}
	maps.Copy(env, s.Trust)
	for path, content := range s.Files {
		if err := atomicfile.Write(path, []byte(content)); err != nil {
			return nil, err
		}
	}
	return env, nil
}

// proxyAccess is what a client of the proxy needs.
type proxyAccess struct {
	URL string `json:"url"`
	// Token is shown only if it was generated.
	Token string            `json:"token,omitempty"`
	Env   map[string]string `json:"env"`

	givenToken bool
	advice     string
}

func (a *proxyAccess) requireToken() (string, error) {
	token, err := givenToken()
	if err != nil {
		return "", err
	} else if token == "" {
		a.Token, a.advice = rand.Text(), "\n  it holds secrets, so clients need the token that is on standard output"
		return a.Token, nil
	}
	a.givenToken, a.advice = true, "\n  it holds secrets, so clients need the value of "+tokenVariable+" as its password"
	return token, nil
}

// print writes JSON, or lines for a shell to source.
func (a *proxyAccess) print(asJSON bool) error {
	if asJSON {
		return printJSON(os.Stdout, a)
	}
	u, err := url.Parse(a.URL)
	if err != nil {
		return err
	}
	if a.Token != "" {
		u.User = url.UserPassword("bulkhead", a.Token)
	}
	word := text.Shell(u.String())
	if a.givenToken {
		word = `"http://bulkhead:$` + tokenVariable + "@" + u.Host + `"`
	}
	lines := ""
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		lines += "export " + name + "=" + word + "\n"
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		lines += "export " + text.Shell(name+"="+a.Env[name]) + "\n"
	}
	_, err = fmt.Print(lines)
	return err
}
