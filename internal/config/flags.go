package config

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Flag is a grant flag: the command line's way to set a server's key.
type Flag struct {
	Name string
	Help string // a word in back quotes names the value
	// Switch is set if the flag takes no value.
	Switch bool

	key     string
	negated bool
}

// Flags lists the grant flags.
func Flags() []Flag {
	return []Flag{
		{Name: "read", key: "filesystem.read", Help: "let it read `PATH` (repeats)"},
		{Name: "write", key: "filesystem.write", Help: "let it read and write `PATH` (repeats)"},
		{Name: "env", Help: "pass the variable `NAME`, or set NAME=VALUE (repeats)"},
		{Name: "no-inherit-defaults", key: "inherit_defaults", Switch: true, negated: true, Help: "withhold PATH, HOME, the locale and the other default variables"},
		{Name: "network", key: "network.mode", Help: "the network `MODE`: none, allowlist, all or direct"},
		{Name: "allow", key: "network.allow", Help: "allow the host, address or URL `RULE` (repeats)"},
		{Name: "deny", key: "network.deny", Help: "deny `RULE`, whatever else allows it (repeats)"},
		{Name: "private", key: "network.private", Help: "let the host `NAME` resolve to an inward address (repeats)"},
		{Name: "ca", key: "network.ca", Help: "also trust the certificates in the PEM `FILE`"},
		{Name: "secret", Help: "broker the variable NAME toward its hosts, as `NAME@HOST[,HOST]` (repeats)"},
		{Name: "expose-secret", Help: "hand over the variable `NAME` as it is, and mask it in logs (repeats)"},
		{Name: "isolation", key: "isolation", Help: "the `KIND` of sandbox: auto, native, container, gvisor, wasm, kubernetes or process"},
		{Name: "image", key: "image", Help: "run it in a container made from the image `REF`"},
		{Name: kubernetesKey, Help: "with --isolation kubernetes, set `KEY=VALUE`, such as namespace=sandboxes (repeats)"},
		{Name: "memory", key: "limits.memory", Help: "limit memory to `SIZE`, such as 256MiB (default 2GiB)"},
		{Name: "cpu", key: "limits.cpu", Help: "limit CPU to `CORES`, such as 0.5"},
		{Name: "pids", key: "limits.pids", Help: "limit processes and threads to `N` (default 1024)"},
		{Name: "timeout", key: "limits.timeout", Help: "end a call without progress, or an exec, after `DURATION`"},
		{Name: "best-effort", key: "limits.best_effort", Switch: true, Help: "start even if the kernel can't enforce a limit"},
		{Name: "no-subprocess", key: "subprocess", Switch: true, negated: true, Help: "forbid starting other programs"},
		{Name: "unix-sockets", key: "unix_sockets", Switch: true, Help: "allow Unix sockets below granted folders"},
		{Name: "install-scripts", key: "install.scripts", Switch: true, Help: "run the package's install scripts"},
		{Name: "install-allow", key: "install.allow", Help: "let the install reach `RULE` too (repeats)"},
		{Name: "no-update-check", key: "install.check_updates", Switch: true, negated: true, Help: "never ask the registry for newer releases"},
		{Name: "no-catalog", key: "catalog", Switch: true, negated: true, Help: "take no grants or settings from the catalog"},
		{Name: "idle-timeout", key: "idle_timeout", Help: "stop the server after `DURATION` without a call"},
		{Name: "pin", key: "tools.pin", Help: "the `STATE` of pinning: off lets tools, prompts and instructions change unseen"},
		{Name: "git", key: "filesystem.git", Help: "let it write the repository at `PATH`, and commit to it (repeats)"},
		{Name: "socket", key: "sockets", Help: "let it connect to the Unix socket at `PATH` (repeats)"},
		{Name: "secret-file", Help: "hand over a copy of a file in memory, with its path in a variable, as `NAME=PATH` (repeats)"},
		{Name: "aws-profile", Help: "hand over the AWS profile `NAME`, and no other"},
		{Name: "kube-context", Help: "hand over the kubeconfig's context `NAME`, and no other"},
		{Name: "url", key: "url", Help: "talk to it over HTTP at `URL` inside its sandbox, such as http://localhost:3000/mcp"},
		{Name: "publish", key: "publish", Help: "forward `PORT` of this machine's loopback into the sandbox; HOST:INSIDE if they differ (repeats)"},
		{Name: "dev", key: "dev", Switch: true, Help: "run a server that you are writing from the current folder's project"},
	}
}

// Grant is one use of a grant flag, as it was typed.
type Grant struct {
	Flag, Value string
}

// FromFlags compiles a command line. An empty name is derived from the command.
// With no command, the manifest holds grants alone.
func FromFlags(caller Caller, name string, command []string, grants []Grant) (*manifest.Manifest, error) {
	derived := deriveName(command)
	if i := slices.IndexFunc(grants, func(g Grant) bool { return g.Flag == "image" }); i >= 0 && len(command) == 0 {
		derived = cmp.Or(imageName(grants[i].Value), derived)
	}
	d := draftLine(caller, name, derived)
	if d.Command = command; len(command) > 0 && command[0] == "" {
		d.problems.add(0, "the command after -- is empty")
	}
	return d.compileUnderPolicy(grants)
}

// ForCode is FromFlags for the code tools.
func ForCode(caller Caller, name string, grants []Grant) (*manifest.Manifest, error) {
	d := draftLine(caller, name, manifest.BuiltinCode)
	d.set([]string{"builtin"}, manifest.BuiltinCode, place{label: manifest.BuiltinCode})
	return d.compileUnderPolicy(grants)
}

// ForProxy is FromFlags for the egress proxy alone.
func ForProxy(caller Caller, name string, grants []Grant) (*manifest.Manifest, error) {
	return draftLine(caller, name, "proxy").compileUnderPolicy(grants)
}

func draftLine(caller Caller, name, derived string) *draft {
	d := newDraft(caller, cmp.Or(name, derived))
	d.Origin.Named, d.Origin.SecretFiles = name != "", caller.secretFiles()
	if err := checkName(d.Name); err != nil {
		d.problems.add(0, "--name: %v", err)
	}
	return d
}

// change is a grant in the config's terms.
type change struct {
	flag  string
	path  []string // from the server's entry down
	value string
}

// changes translates grants. It goes on past a fault, to report them all.
func changes(grants []Grant) (all []change, ps problems) {
	flags := Flags()
	for _, g := range grants {
		i := slices.IndexFunc(flags, func(f Flag) bool { return f.Name == g.Flag })
		if i < 0 {
			ps.add(0, "--%s is not a grant flag", g.Flag)
			continue
		}
		cs, err := flags[i].changes(g.Value)
		for _, c := range cs {
			if !isList(c.path) && slices.ContainsFunc(all, c.contradicts) {
				err = errors.New("given twice, with different values")
			}
		}
		if err != nil {
			ps.add(0, "--%s: %v", g.Flag, err)
			continue
		}
		all = append(all, cs...)
	}
	return all, ps
}

func (c change) contradicts(other change) bool {
	return slices.Equal(c.path, other.path) && c.value != other.value
}

func (f Flag) changes(value string) ([]change, error) {
	to := func(value string, path ...string) change { return change{f.Name, path, value} }
	switch {
	case f.Switch:
		on, err := parseBool(value)
		return []change{to(strconv.FormatBool(on != f.negated), strings.Split(f.key, ".")...)}, err
	case f.key != "":
		return []change{to(value, strings.Split(f.key, ".")...)}, nil
	case f.Name == kubernetesKey:
		return kubernetesChange(value)
	case f.Name == "secret-file", f.Name == "aws-profile", f.Name == "kube-context":
		return f.fileSecret(value)
	case f.Name == "env":
		if name, value, ok := strings.Cut(value, "="); ok {
			return []change{to(value, "env", name)}, checkVariable(name)
		}
		return []change{to(value, "pass_env")}, nil
	}

	name, hosts, brokered := strings.Cut(value, "@")
	if err := checkSecretName(name); err != nil {
		return nil, err
	}
	if f.Name == "expose-secret" {
		if brokered {
			return nil, errors.New("takes a variable's name alone; allow its hosts with --allow")
		}
		return []change{to("true", "secrets", name, "expose")}, nil
	}
	if hosts == "" {
		return nil, errors.New("names no host; write NAME@HOST, as in GITHUB_TOKEN@api.github.com")
	}
	var cs []change
	for host := range strings.SplitSeq(hosts, ",") {
		cs = append(cs, to(strings.TrimSpace(host), "secrets", name, "hosts"))
	}
	return cs, nil
}
