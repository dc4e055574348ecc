package program

import (
	"path/filepath"
	"slices"
	"strings"
)

// language says how to find the script on an interpreter's command line.
type language struct {
	name string
	// markers are the files that make a folder a project.
	markers []string
	// The options are separated by spaces. After an inline one no script
	// follows; a valued one takes the next word; a loading one names more code.
	inline, valued, loading string
	// bundled is set if one-letter options may be joined, as in -uc.
	bundled bool
}

var (
	nodeLanguage = language{
		name:    "node",
		markers: []string{"package.json", "deno.json", "deno.jsonc"},
		inline:  "-e --eval -p --print -pe --run --test",
		valued: "-C --conditions --env-file --env-file-if-exists --input-type --title --inspect-port --disable-warning --watch-path " +
			"--icu-data-dir --openssl-config --redirect-warnings --unhandled-rejections --dns-result-order --max-http-header-size " +
			"--allow-fs-read --allow-fs-write --diagnostic-dir --report-dir --report-directory --localstorage-file --experimental-config-file " +
			"--tsconfig -P --project --cwd --config --import-map --cert --lock",
		loading: "-r --require --import --loader --experimental-loader --preload",
	}
	pythonLanguage = language{
		name:    "python",
		markers: []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"},
		inline:  "-c", valued: "-W -X --check-hash-based-pycs", bundled: true,
	}
	shellLanguage = language{
		name:    "sh",
		markers: []string{"package.json", "pyproject.toml"},
		inline:  "-c -s", valued: "-o -O +o +O --rcfile --init-file", bundled: true,
	}
	rubyLanguage = language{name: "ruby", markers: []string{"Gemfile"}, inline: "-e", valued: "-I -r -C -E", bundled: true}
	perlLanguage = language{name: "perl", markers: []string{"cpanfile"}, inline: "-e -E", valued: "-I -M -m", bundled: true}
	phpLanguage  = language{name: "php", markers: []string{"composer.json"}, inline: "-r -S", valued: "-c -d"}
	javaLanguage = language{name: "java", inline: "-m --module", valued: "-cp -classpath --class-path -p --module-path --add-opens --add-modules"}
)

// languageOf returns nil unless path is a known interpreter.
func languageOf(path string) *language {
	switch strings.TrimRight(strings.TrimSuffix(filepath.Base(path), ".exe"), "0123456789.") {
	case "node", "nodejs", "bun", "deno", "tsx", "ts-node":
		return &nodeLanguage
	case "python", "pypy":
		return &pythonLanguage
	case "sh", "bash", "dash", "zsh":
		return &shellLanguage
	case "ruby":
		return &rubyLanguage
	case "perl":
		return &perlLanguage
	case "php":
		return &phpLanguage
	case "java":
		return &javaLanguage
	}
	return nil
}

func listed(options, option string) bool { return slices.Contains(strings.Fields(options), option) }

// option splits a word into the option that matters and the value joined to it.
func (l *language) option(word string) (name, value string, joined bool) {
	if strings.HasPrefix(word, "--") || !l.bundled {
		return strings.Cut(word, "=")
	}
	for i := 1; i < len(word); i++ {
		name = word[:1] + word[i:i+1]
		if listed(l.inline, name) || listed(l.valued, name) || name == "-m" && l == &pythonLanguage {
			return name, word[i+1:], i+1 < len(word)
		}
	}
	return word, "", false
}

// operands finds the code among an interpreter's arguments, shows it, and makes
// its paths absolute. Every other argument is data, and shows nothing.
func (r *resolver) operands(l *language, interpreter, target string, args []string) ([]string, error) {
	tool := strings.TrimSuffix(filepath.Base(interpreter), ".exe")
	for i := 0; i < len(args); i++ {
		word := args[i]
		if word == "run" && (tool == "deno" || tool == "bun") {
			continue
		}
		if word == "-" || word == "eval" && tool == "deno" {
			break
		}
		if !strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "+") {
			return args, r.operand(l, &args[i])
		}
		name, value, joined := l.option(word)
		isModule := name == "-m" && l == &pythonLanguage
		if listed(l.inline, name) {
			break
		}
		if !joined && (isModule || listed(l.valued, name) || listed(l.loading, name)) && i+1 < len(args) {
			i++
			value = args[i]
		}
		if isModule {
			r.venv(interpreter)
			r.binary(interpreter, target)
			return args, r.module(value)
		}
		// A bare name is a package, not a path.
		if listed(l.loading, name) && (strings.HasPrefix(value, ".") || filepath.IsAbs(value)) {
			before := strings.TrimSuffix(args[i], value)
			if err := r.operand(l, &value); err != nil {
				return nil, err
			}
			args[i] = before + value
		}
	}
	return args, nil
}

// operand leaves a word alone if it names no code, for the interpreter to report.
func (r *resolver) operand(l *language, word *string) error {
	path := r.absolute(*word)
	switch {
	case isFile(path):
	case l == &nodeLanguage && isFile(path+".js"):
		path += ".js"
	case l == &nodeLanguage && isFile(path, "package.json"):
		return r.folderOperand(l, word, "package.json")
	case l == &nodeLanguage && isFile(path, "index.js"):
		return r.folderOperand(l, word, "index.js")
	case l == &pythonLanguage && isFile(path, "__main__.py"):
		return r.folderOperand(l, word, "__main__.py")
	default:
		return nil
	}
	*word = path
	return r.source(l, path)
}

func (r *resolver) folderOperand(l *language, word *string, entry string) error {
	*word = r.absolute(*word)
	return r.source(l, filepath.Join(*word, entry))
}

func (r *resolver) source(l *language, path string) error {
	target, err := r.follow(path)
	if err == nil {
		r.script(l, path, target)
	}
	return err
}
