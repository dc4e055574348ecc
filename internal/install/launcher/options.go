package launcher

import (
	"slices"
	"strings"
)

// withoutSubcommand takes out words such as "tool run", which options may
// precede. It reports false for any other use of the program.
func (g grammar) withoutSubcommand(args []string) ([]string, bool) {
	var before []string
	unknown := false
	for want := g.subcommand; len(want) > 0; args = args[1:] {
		if len(args) == 0 || args[0] == "--" {
			return nil, false
		}
		word := args[0]
		switch o, known := g.option(word); {
		case slices.Contains(strings.Fields(want[0]), word):
			want, unknown = want[1:], false
		case strings.HasPrefix(word, "-"):
			before, unknown = append(before, word), !known && !strings.Contains(word, "=")
			if known && o.valued() && len(args) > 1 {
				before, args = append(before, args[1]), args[1:]
			}
		case unknown:
			// This may be the unknown option's value, and the line a launcher's after all.
			before, unknown = append(before, word), false
		default:
			return nil, false
		}
	}
	return append(before, args...), true
}

// options acts on the launcher's own options and returns the other words.
func (p *parser) options(args []string) ([]string, error) {
	var operands []string
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		if word == "--" {
			break
		}
		if !strings.HasPrefix(word, "-") {
			if operands = append(operands, word); !p.mixed {
				break
			}
			continue
		}
		name, value, joined := strings.Cut(word, "=")
		if _, known := p.option(name); !known && p.ecosystem == Python && len(word) > 2 && word[1] != '-' {
			name, value, joined = word[:2], word[2:], true
		}
		o, known := p.option(name)
		if !known || joined && !o.valued() && value != "true" {
			return nil, p.unknown(word, len(operands) > 0)
		}
		if o.valued() && !joined && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		if o.valued() && (value == "" || strings.HasPrefix(value, "-")) {
			return nil, refuse("%s needs a value", name).Fix("give it one, or leave it out")
		}
		p.apply(o, value)
	}
	return append(operands, args...), nil
}

func (p *parser) unknown(word string, afterPackage bool) error {
	name, _, _ := strings.Cut(word, "=")
	err := refuse("the option %s can't be honoured in a confined install", shown(name))
	if afterPackage {
		return err.Fix("if it is meant for the server, put -- before the package's name")
	}
	return err.Fix("leave it out, or install the package yourself and name its program")
}

func (p *parser) apply(o option, value string) {
	switch o.action {
	case provider:
		p.from = append(p.from, value)
	case extra:
		p.with = append(p.with, splitRequirements(value)...)
	case registry:
		p.line.Registry = value
	case index, extraIndex:
		for entry := range strings.FieldsSeq(value) {
			p.line.Indexes = append(p.line.Indexes, Index{entry, o.action == extraIndex})
		}
	case python:
		p.line.Python = value
	case noDownloads:
		p.line.NoPythonDownloads = true
	case bun:
		p.line.Bun = true
	case setting:
		if p.line.Settings == nil {
			p.line.Settings = map[string]string{}
		}
		p.line.Settings[strings.TrimPrefix(o.names, "--")] = value
	}
}
