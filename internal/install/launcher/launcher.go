// Package launcher reads the command lines of npx, uvx and their like. Such a
// line is understood or refused, and never executed as it stands.
package launcher

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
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

	// Latest names the npm packages that ask for that tag. One that is named
	// bare may get another release, if the tagged one is deprecated or needs another Node.
	Latest []string

	// Registry replaces the configured one, and Indexes come before it.
	Registry string
	Indexes  []Index
	// Python is the interpreter asked for, and Bun asks for Bun in Node's place.
	Python string
	Bun    bool
	// NoPythonDownloads forbids fetching an interpreter.
	NoPythonDownloads bool
	// Settings holds options that steer the choice of versions, by their long names.
	Settings map[string]string
}

// Index is a URL, or NAME=URL.
type Index struct {
	Entry string
	// Extra is set for an --extra-index-url, which uv asks after every other index.
	Extra bool
}

// Parse returns nil, and no error, if argv is not a launcher's line.
func Parse(argv []string) (*Line, error) {
	if len(argv) == 0 {
		return nil, nil
	}
	g, ok := grammarOf(image.Launcher(argv[0]))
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
		if p.ecosystem == NPM && spec == pkg.Name+"@latest" {
			p.line.Latest = append(p.line.Latest, pkg.Name)
		}
	}
	if name := p.line.Packages[0].Name; p.tool == "uvx" && isInterpreter(name) {
		return refuse("%s names an interpreter, and no package", shown(name)).
			Fix("put a package that it needs first, as in: uvx --from PACKAGE python …")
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
