package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/image/dockerrun"
)

const maxName = 64

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_.-", r)
}

// slug makes a name that is safe as a file's name and as a word in a command.
func slug(s string) string {
	s = strings.Trim(strings.Join(strings.FieldsFunc(s, notInName), "-"), ".-")
	return strings.TrimRight(s[:min(len(s), maxName)], ".-")
}

func checkName(name string) error {
	if name == "" || slug(name) != name {
		return fmt.Errorf("%s can't be a name: use up to %d letters, digits and _, with - or . between them", quote(name), maxName)
	}
	return nil
}

// deriveName names a command line after its package, script or program. It
// never looks at the server's own arguments, which may hold a token.
func deriveName(argv []string) string {
	if len(argv) == 0 {
		return "command"
	}
	if line, _ := dockerrun.Parse(argv); line != nil {
		return cmp.Or(imageName(line.Image), "command")
	}
	program := stem(argv[0])
	name := ""
	switch args := argv[1:]; strings.TrimRight(program, "0123456789.") {
	case "npx", "bunx", "pnpx", "uvx":
		name = packageName(operand(args))
	case "npm", "pnpm", "yarn", "pipx":
		name = packageName(operand(args, "exec", "x", "dlx", "run"))
	case "uv", "bun":
		if word := operand(args); word == "tool" || word == "x" {
			name = packageName(operand(args, "tool", "run", "x"))
		} else {
			name = scriptName(operand(args, "run", "python"))
		}
	default:
		if name = scriptName(argv[0]); interprets(program) {
			name = scriptName(script(args))
		}
	}
	return cmp.Or(slug(name), slug(program), "command")
}

// script is the file or module that an interpreter runs, if it can be told from inline code.
func script(args []string) string {
	word := operand(args, "run")
	i := slices.Index(args, word)
	if word == "" || word == "eval" || strings.ContainsAny(word, "\n;()'\"$=") {
		return ""
	}
	if i > 0 && !strings.HasPrefix(args[i-1], "--") && strings.HasPrefix(args[i-1], "-") && strings.ContainsAny(args[i-1][len(args[i-1])-1:], "cp") {
		return ""
	}
	return word
}

func interprets(program string) bool {
	return slices.Contains(strings.Fields("node nodejs bun deno tsx python ruby sh bash"), strings.TrimRight(program, "0123456789."))
}

// operand is the first word that is not an option, its value or a subcommand.
// It is empty if the code to run is on the command line.
func operand(args []string, subcommands ...string) string {
	valued := strings.Fields(`-p --package --registry --cache --from --spec --with --python --index --index-url
		--extra-index-url --default-index --directory --project -r --require --import --loader --env-file -W -X`)
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains([]string{"-e", "--eval", "--print", "-c", "-pe", "--call"}, arg):
			return ""
		case slices.Contains(valued, arg):
			i++
		case !strings.HasPrefix(arg, "-") && !slices.Contains(subcommands, arg):
			return arg
		}
	}
	return ""
}

// packageName drops the version, and the scope unless the rest says nothing.
func packageName(spec string) string {
	scope := ""
	if rest, ok := strings.CutPrefix(spec, "@"); ok {
		scope, spec, _ = strings.Cut(rest, "/")
	} else if strings.Contains(spec, "/") {
		spec = path.Base(spec)
	}
	if i := strings.IndexAny(spec, "@=<>~![#?"); i >= 0 {
		spec = spec[:i]
	}
	if scope != "" && slices.Contains([]string{"mcp", "mcp-server", "server", "cli"}, spec) {
		return scope + "-" + spec
	}
	return spec
}

// scriptName is the file's name or, for the likes of dist/index.js, its project's.
func scriptName(file string) string {
	name := stem(file)
	if slices.Contains([]string{"index", "main", "__main__", "cli"}, name) {
		for _, dir := range slices.Backward(strings.Split(path.Dir(strings.ReplaceAll(file, `\`, "/")), "/")) {
			if !slices.Contains([]string{"", ".", "..", "dist", "build", "src", "lib", "bin", "out"}, dir) {
				return dir
			}
		}
	}
	return name
}

func stem(file string) string {
	base := file[strings.LastIndexAny(file, `/\`)+1:]
	if ext := path.Ext(base); slices.Contains(strings.Fields(".js .mjs .cjs .ts .mts .py .rb .sh .wasm .exe .cmd .bat"), strings.ToLower(ext)) {
		return strings.TrimSuffix(base, ext)
	}
	return base
}
