package mcpregistry

import (
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/environ"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/tier"
)

func (p *Plan) addPackage(w way) error {
	if w.kind == OCI && !isPublicImage(w.image) && !p.granted("image", func(ref string) bool { return ref == w.image }) {
		return fault.New(fault.ExitFailed, "registry_unnamed", "its image %s is at no well-known host, so a person must name it", w.image).
			Fix("if that host is yours, add --image %s", w.image)
	}
	if w.kind == OCI {
		p.Entry.Set(w.image, "image")
	} else {
		p.Entry.Set(w.command[0], "command")
		for _, word := range w.command[1:] {
			p.Entry.Set(word, "args")
		}
	}
	if n := len(w.pkg.RuntimeArguments); n > 0 {
		p.note("left out its runtime arguments (%d): a registry can't set a launcher's flags or mounts", n)
	}
	for i, argument := range w.pkg.PackageArguments {
		if err := p.addArgument(i, argument); err != nil {
			return err
		}
	}
	if w.kind == OCI && tier.Launches(p.arguments()) {
		return unusable("its image's arguments are a launcher's line, and a registry can't choose what that installs, or from where")
	}
	known, _ := config.Catalog().Match(w.command)
	seen := map[string]bool{}
	for _, v := range w.pkg.EnvironmentVariables {
		if !seen[v.Name] {
			if err := p.addVariable(v, known); err != nil {
				return err
			}
		}
		seen[v.Name] = true
	}
	return nil
}

func (p *Plan) arguments() (args []string) {
	for _, s := range p.Entry.Settings {
		if s.Path[0] == "args" {
			args = append(args, s.Value)
		}
	}
	return args
}

func (p *Plan) addArgument(i int, in input) error {
	key := in.ValueHint
	if in.Type == "named" {
		key = strings.TrimLeft(in.Name, "-")
	}
	if !isWord("x"+key, "._-") || key == "" || len(key) > 128 {
		key = fmt.Sprintf("argument%d", i+1)
	}
	switch {
	case in.Type != "named" && in.Type != "positional", in.Type == "named" && (in.Name == "" || Literal(in.Name) != nil):
		return unusable("its argument %s is not a plain one", key)
	case in.secret() && in.IsRequired:
		return unusable("it needs a secret in its argument %s, and secrets from a registry go only in variables and headers", key)
	case in.secret():
		p.note("left out the argument %s, which holds a secret", key)
		return nil
	}
	value, given, err := p.valueOf(key, in)
	if err != nil || !given {
		return err
	}
	if in.Type == "named" {
		p.Entry.Set(in.Name, "args")
	}
	if in.Type != "named" || value != "" {
		p.Entry.Set(value, "args")
	}
	return nil
}

// addVariable never passes on the user's own variable of that name.
func (p *Plan) addVariable(in input, known catalog.Entry) error {
	switch supplied := func(value string) bool { return value == in.Name || strings.HasPrefix(value, in.Name+"=") }; {
	case !isVariable(in.Name) || environ.Steers(in.Name):
		p.note("left out the variable %s, which a registry can't set", quote(in.Name))
	case p.granted("env", supplied):
	case in.credential():
		s, _ := known.Secret(in.Name)
		p.Secrets = append(p.Secrets, Secret{Name: in.Name, Description: prose(in.Description), Required: in.required(), Hosts: s.Hosts, query: s.Query})
		if format, _ := secretFormat(in); in.Value != nil && format != "{}" {
			p.note("the secret %s must be the whole of %s", in.Name, quote(*in.Value))
		}
	default:
		value, given, err := p.valueOf(in.Name, in)
		if given {
			p.Entry.Set(value, "env", in.Name)
			p.noteValue("variable", in.Name, value)
		}
		return err
	}
	return nil
}
