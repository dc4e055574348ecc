// Package launcher reads the command lines of npx, uvx and their like. Such a
// line is understood or refused, and never executed as it stands.
package launcher

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Ecosystem is a kind of package.
type Ecosystem string

// The ecosystems.
const (
	NPM    Ecosystem = "npm"
	Python Ecosystem = "python"
)

// Line is what a launcher's command line asks for.
type Line struct {
	// Tool is the launcher in its usual spelling, such as "npx" or "pipx run".
	Tool      string
	Ecosystem Ecosystem
	// Packages is never empty. The first is the one that provides the command.
	Packages []Package
	// Command is the executable to run. If Guess is set, the line did not
	// choose it, and the package's only executable will do.
	Command string
	Guess   bool
	Args    []string

	// Registry replaces the configured one, and Indexes come before it.
	Registry string
	Indexes  []string
	// Python is the interpreter asked for, and Bun asks for Bun in Node's place.
	Python string
	Bun    bool
	// NoPythonDownloads forbids fetching an interpreter.
	NoPythonDownloads bool
	// Settings holds options that steer the choice of versions, by their long names.
	Settings map[string]string
}

// Parse returns nil, and no error, if argv is not a launcher's line.
func Parse(argv []string) (*Line, error) {
	if len(argv) == 0 {
		return nil, nil
	}
	name := strings.ToLower(argv[0][strings.LastIndexAny(argv[0], `/\`)+1:])
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
	g, ok := grammarOf(name)
	if !ok {
		return nil, nil
	}
	args, ok := g.withoutSubcommand(argv[1:])
	if !ok {
		return nil, nil
	}
	p := parser{grammar: g, line: Line{Tool: g.tool, Ecosystem: g.ecosystem}}
	operands, err := p.options(args)
	if err == nil {
		err = p.operands(operands)
	}
	if err != nil {
		e := fault.From(err)
		return nil, fault.New(fault.ExitUsage, e.Code, "%s: %s", g.tool, e.Reason).Fix("%s", e.Remedy)
	}
	return &p.line, nil
}

func refuse(format string, args ...any) *fault.Error {
	return fault.New(fault.ExitUsage, "launcher_unsupported", format, args...)
}

// shown makes a word of the line fit for a message. A URL may hold a token.
func shown(word string) string {
	if scheme, rest, ok := strings.Cut(word, "://"); ok {
		if at := strings.LastIndex(rest, "@"); at >= 0 && !strings.Contains(rest[:at], "/") {
			rest = rest[at+1:]
		}
		rest, _, _ = strings.Cut(rest, "?")
		word = scheme + "://" + rest
	}
	return text.Line(text.Shell(text.Cut(word, 200)))
}

type parser struct {
	grammar
	line       Line
	from, with []string
}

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
	case index:
		p.line.Indexes = append(p.line.Indexes, strings.Fields(value)...)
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

func (p *parser) operands(words []string) error {
	if len(words) == 0 {
		return refuse("the line names nothing to run").Fix("put a package's name after %s", p.tool)
	}
	command, specs := words[0], p.from
	p.line.Args = words[1:]
	if len(specs) > 1 && p.ecosystem == Python {
		return refuse("more than one package is said to provide the command").Fix("name one of them")
	}
	if len(specs) == 0 {
		specs = []string{command}
	}
	for _, spec := range slices.Concat(specs, p.with) {
		pkg, err := parsePackage(p.ecosystem, spec)
		if err != nil {
			return err
		}
		p.line.Packages = append(p.line.Packages, pkg)
	}
	if len(p.from) == 0 {
		name := p.line.Packages[0].Name
		command, p.line.Guess = name[strings.Index(name, "/")+1:], true
		if source := p.line.Packages[0].Source; source.URL != "" {
			if command = strings.TrimSuffix(source.File(), ".git"); !isName(command, "_") {
				command = "source"
			}
		}
	}
	if !isName(command, "_") {
		return refuse("%s is not the name of a package's executable", shown(command)).Fix("name the executable alone, with no path or version")
	}
	p.line.Command = command
	return nil
}
