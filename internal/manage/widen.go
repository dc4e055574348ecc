package manage

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/mcpregistry"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// maxAsked bounds each list of one request, so that a person can read it.
const maxAsked = 16

// widenArguments has no way to ask for a variable, a secret, another sandbox or a tool that is hidden.
type widenArguments struct {
	Server, Reason     string
	Allow, Read, Write []string
	Subprocess         bool
}

func (a widenArguments) grants() (grants []config.Grant, words []string, err error) {
	for _, kind := range []struct {
		flag, verb string
		values     []string
	}{{"allow", "reach", a.Allow}, {"read", "read", a.Read}, {"write", "read and write", a.Write}} {
		if len(kind.values) > maxAsked {
			return nil, nil, refusal("invalid_arguments", "%s has more than %d items", kind.flag, maxAsked)
		}
		for _, value := range kind.values {
			if kind.flag != "allow" {
				value = filepath.Clean(value)
			}
			if mcpregistry.Literal(value) != nil || kind.flag != "allow" && !filepath.IsAbs(value) {
				return nil, nil, refusal("invalid_arguments", "%s takes plain hosts or absolute paths, and %.100q is not one", kind.flag, value)
			}
			grants, words = append(grants, config.Grant{Flag: kind.flag, Value: value}), append(words, "+ "+kind.verb+" "+value)
		}
	}
	if a.Subprocess {
		grants, words = append(grants, config.Grant{Flag: "no-subprocess", Value: "false"}), append(words, "+ start other programs")
	}
	if len(grants) == 0 || strings.TrimSpace(a.Reason) == "" {
		return nil, nil, refusal("invalid_arguments", "give a reason, and at least one of allow, read, write and subprocess")
	}
	return grants, words, nil
}

func (j *job) widen() {
	var args widenArguments
	if err := j.arguments(&args); err != nil {
		j.finish(nil, err)
		return
	}
	grants, words, err := args.grants()
	if err != nil {
		j.finish(nil, err)
		return
	}
	j.propose(&proposal{
		server: args.Server, summary: "widening what " + args.Server + " may do", reason: args.Reason, preface: words,
		edit: func(r roster) (change, error) {
			c := r.changes[args.Server]
			m, err := r.served(args.Server)
			if err != nil {
				return c, err
			}
			j.record.Target = args.Server
			c.grants = slices.Concat(c.grants, implied(m, args), grants)
			next, err := r.with(args.Server, c).Server(args.Server)
			if err == nil && slices.Equal(tier.TermsOf(m), tier.TermsOf(next)) {
				err = refusal("already_granted", "%s has that already", args.Server)
			}
			return c, err
		},
		then: func() (any, error) { return j.manifestOf(args.Server) },
	})
}

// implied spells out the defaults that a grant of the same kind would else replace.
func implied(m *manifest.Manifest, args widenArguments) (grants []config.Grant) {
	keep := func(flag, key string, values []string) {
		for _, value := range values {
			if from := m.SourceOf(key, value); from != "" && from != config.FromOverride {
				grants = append(grants, config.Grant{Flag: flag, Value: value})
			}
		}
	}
	if len(args.Allow) > 0 {
		if keep("allow", "network.allow", m.Network.Allow); m.Network.Mode == manifest.All {
			keep("network", "network.mode", []string{string(manifest.All)})
		}
	}
	if len(args.Read)+len(args.Write) > 0 {
		keep("read", "filesystem.read", m.Filesystem.Read)
		keep("write", "filesystem.write", m.Filesystem.Write)
	}
	return grants
}
