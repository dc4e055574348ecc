package tier

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func TestListsMatchWholeNamespacesOfOneRegistry(t *testing.T) {
	lists := Lists{Registry: "own", Verified: []string{"io.github.acme"}, Trusted: []string{"com.example"}}
	for listed, want := range map[string]manifest.Tier{
		"own io.github.acme/x active":              manifest.Verified,
		"own io.github.Acme/x deprecated":          manifest.Verified,
		"own com.example/x active":                 manifest.Trusted,
		"own io.github.acme-evil/x active":         manifest.Community,
		"own io.github.acme.evil/x active":         manifest.Community,
		"own io.github.evil/io.github.acme active": manifest.Community,
		"other io.github.acme/x active":            manifest.Community,
		"own org.other/x deprecated":               manifest.Unknown,
		"own io.github.acme/x quarantined":         manifest.Unknown,
	} {
		words := strings.Fields(listed)
		if got, _ := lists.Of(words[0], words[1], words[2]); got != want {
			t.Errorf("%s is %s, want %s", listed, got, want)
		}
	}
}

func TestATemplateKeepsToItsDomain(t *testing.T) {
	for pair, want := range map[string]bool{
		"https://{t}.example.com/mcp https://blue.example.com/mcp":        true,
		"https://example.com/{t}/mcp https://example.com/blue/mcp":        true,
		"https://{t}.example.com/mcp https://evil.test/x.example.com/mcp": false,
		"https://{t}.example.com/mcp https://evil.test#.example.com/mcp":  false,
		"https://example.com{t}/mcp https://example.comx.evil.test/mcp":   false,
		"https://{t}example.com/mcp https://evilexample.com/mcp":          false,
		"https://{t}.github.io/mcp https://evil.github.io/mcp":            false,
		"https://{t}/mcp https://evil.test/mcp":                           false,
		"https://example.com/{t}/mcp https://example.com/../mcp":          false,
		"https://example.com/mcp https://example.com/mcp.evil.test/mcp":   false,
	} {
		if template, address, _ := strings.Cut(pair, " "); fits(template, address) != want {
			t.Errorf("%s: want %t", pair, want)
		}
	}
}

func approvedManifest() *manifest.Manifest {
	return &manifest.Manifest{
		Command: []string{"x", "a", "b"}, Isolation: manifest.GVisor, Trust: &manifest.Trust{Tier: manifest.Community},
		Filesystem: manifest.Filesystem{Write: []string{"/w"}}, Limits: manifest.Limits{Memory: 1 << 28},
		Network: manifest.Network{Mode: manifest.Allowlist, Allow: []string{"a.test", "GET https://b.test/**"}, Deny: []string{"c.test"}},
		Secrets: map[string]manifest.Secret{"T": {Hosts: []string{"b.test"}}}, Tools: manifest.Tools{Only: true, Deny: []string{"rm"}},
	}
}

func TestAnApprovalCoversOnlyWhatIsNarrower(t *testing.T) {
	type m = *manifest.Manifest
	for name, c := range map[string]struct {
		edit    func(m)
		covered bool
	}{
		"another folder to start in": {func(m m) { m.Dir = "/elsewhere" }, true},
		"fewer hosts":                {func(m m) { m.Network.Allow = m.Network.Allow[1:] }, true},
		"more denied":                {func(m m) { m.Network.Deny = append(m.Network.Deny, "d.test") }, true},
		"no files, no secret":        {func(m m) { m.Filesystem.Write, m.Secrets = nil, nil }, true},
		"a URL rule less":            {func(m m) { m.Network.Allow = m.Network.Allow[:1] }, false},
		"a deny less":                {func(m m) { m.Network.Deny = nil }, false},
		"a hidden tool less":         {func(m m) { m.Tools.Deny = nil }, false},
		"no list of tools":           {func(m m) { m.Tools.Only = false }, false},
		"no limit":                   {func(m m) { m.Limits.Memory = 0 }, false},
		"all hosts":                  {func(m m) { m.Network.Mode = manifest.All }, false},
		"direct":                     {func(m m) { m.Network.Mode = manifest.Direct }, false},
		"subprocesses":               {func(m m) { m.Subprocess = true }, false},
		"a variable":                 {func(m m) { m.Env = map[string]string{"A": "b"} }, false},
		"arguments reordered":        {func(m m) { m.Command = []string{"x", "b", "a"} }, false},
		"another sandbox":            {func(m m) { m.Isolation = manifest.Auto }, false},
		"a secret exposed":           {func(m m) { m.Secrets["T"] = manifest.Secret{Expose: true} }, false},
		"a socket":                   {func(m m) { m.Sockets = []string{"/s"} }, false},
		"commits":                    {func(m m) { m.Filesystem.Git = []string{"/w"} }, false},
		"a mount":                    {func(m m) { m.Filesystem.Mounts = []manifest.Mount{{Source: "/a", Target: "/b"}} }, false},
		"a project":                  {func(m m) { m.Dev = true }, false},
		"a host for the install":     {func(m m) { m.Install.Allow = []string{"e.test"} }, false},
		"a secret file":              {func(m m) { m.Secrets["F"] = manifest.Secret{AsFile: true, Expose: true} }, false},
		"a tool's approval":          {func(m m) { m.Tools.Rules = []manifest.ToolRule{{Match: "*", Approve: manifest.ApproveNever}} }, false},
		"a tool's network":           {func(m m) { m.Tools.Rules = []manifest.ToolRule{{Match: "*", Network: []string{"e.test"}}} }, false},
	} {
		next := approvedManifest()
		c.edit(next)
		if got := TermsOf(approvedManifest()).Cover(TermsOf(next)); got != c.covered {
			t.Errorf("%s: covered is %t", name, got)
		}
		if !c.covered && Summary(next) == Summary(approvedManifest()) {
			t.Errorf("%s doesn't show in the summary", name)
		}
	}
}

func TestAnImageThatLaunchesAPackageIsNotTheRegistrys(t *testing.T) {
	r := Receipt{Images: []string{"docker.io/library/node:22"}}
	for args, want := range map[string]bool{"": true, "--stdio": true, "npx -y other": false} {
		m := &manifest.Manifest{Image: r.Images[0], Container: manifest.ContainerOptions{Args: strings.Fields(args)}}
		if r.Describes(m) != want {
			t.Errorf("%q: want %t", args, want)
		}
	}
}
