package adopt

import (
	"os"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/clients/clientfile"
	"github.com/bulkhead/bulkhead/internal/image/dockerrun"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

func programName(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

// unwrap returns an entry's command and variables without what only starts
// it: cmd /c, env, and a shell that is given plain words.
func unwrap(s clientfile.Start) (argv []string, env []clientfile.Var) {
	argv, env = append([]string{strings.TrimSpace(s.Command)}, s.Args...), slices.Clone(s.Env)
	if first, _, spaced := strings.Cut(argv[0], " "); spaced && !strings.ContainsAny(first, `/\`) && plainWords(argv[0]) {
		argv = slices.Concat([]string{"env"}, strings.Fields(argv[0]), s.Args)
	}
	for {
		name, rest := programName(argv[0]), argv[1:]
		switch {
		case name == "cmd":
			for len(rest) > 0 && slices.Contains([]string{"/d", "/s", "/q"}, strings.ToLower(rest[0])) {
				rest = rest[1:]
			}
			if len(rest) < 2 || !slices.Contains([]string{"/c", "/k"}, strings.ToLower(rest[0])) || slices.ContainsFunc(rest, isCmdSyntax) {
				return argv, env
			}
			if rest = rest[1:]; len(rest) == 1 && plainWords(rest[0]) {
				rest = strings.Fields(rest[0])
			}
		case slices.Contains([]string{"sh", "bash", "zsh"}, name) && len(rest) == 2 && (rest[0] == "-c" || rest[0] == "-lc") && plainWords(rest[1]):
			rest = append([]string{"env"}, slices.DeleteFunc(strings.Fields(rest[1]), func(word string) bool { return word == "exec" })...)
		case name == "env":
			i := slices.IndexFunc(rest, func(word string) bool { return !strings.Contains(word, "=") })
			if i < 0 || slices.ContainsFunc(rest[:i+1], func(word string) bool { return strings.HasPrefix(word, "-") }) {
				return argv, env
			}
			for _, pair := range rest[:i] {
				name, value, _ := strings.Cut(pair, "=")
				env = setVar(env, name, value)
			}
			rest = rest[i:]
		default:
			return argv, env
		}
		argv = slices.Clone(rest)
	}
}

func plainWords(line string) bool {
	return strings.TrimSpace(line) != "" && !strings.ContainsAny(line, "\"'`\\|&;<>()*?$~#%{}[]\n")
}

func isCmdSyntax(word string) bool {
	return slices.Contains([]string{"&", "&&", "|", "||", "<", ">"}, word) || strings.Count(word, "%") > 1 && !strings.Contains(word, "://")
}

func setVar(env []clientfile.Var, name, value string) []clientfile.Var {
	return append(slices.DeleteFunc(env, func(v clientfile.Var) bool { return v.Name == name }), clientfile.Var{Name: name, Value: value})
}

// dissect says what a line runs, and where the server's own arguments begin.
func dissect(argv []string) (runs string, own int) {
	if line, _ := launcher.Parse(argv); line != nil {
		return line.Tool + " " + line.Packages[0].Spec(line.Ecosystem), max(1, len(argv)-len(line.Args))
	}
	if line, _ := dockerrun.Parse(argv); line != nil {
		return "the image " + line.Image, len(argv) - len(line.Args)
	}
	if len(argv) > 1 && isScript(argv[1]) && !isToken("", argv[1]) {
		return argv[0] + " " + argv[1], 2
	}
	return argv[0], 1
}

func isScript(word string) bool {
	return !strings.ContainsAny(word, "=;\n") && !strings.Contains(word, "://") && !strings.HasPrefix(word, "-") &&
		slices.ContainsFunc(strings.Fields(".js .mjs .cjs .ts .mts .py .rb .sh"), func(ext string) bool { return strings.HasSuffix(word, ext) })
}

// option splits the argument at i as an option with its value, which is joined to it or is the next argument.
func option(argv []string, i int) (flag, value string, words int) {
	if !strings.HasPrefix(argv[i], "-") {
		return "", argv[i], 1
	}
	if flag, value, joined := strings.Cut(argv[i], "="); joined {
		return flag, value, 1
	}
	if i+1 < len(argv) && !strings.HasPrefix(argv[i+1], "-") {
		return argv[i], argv[i+1], 2
	}
	return argv[i], "", 1
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
