package program

import (
	"path/filepath"
	"strings"
)

// shebang is a #! line, with any use of env taken out of it.
type shebang struct {
	command   string
	args, env []string
}

// readShebang returns nil for a file that is not a script.
func readShebang(path string) *shebang {
	line, ok := strings.CutPrefix(head(path, 512), "#!")
	line, _, _ = strings.Cut(line, "\n")
	words := strings.Fields(line)
	if !ok || len(words) == 0 {
		return nil
	}
	asWritten := &shebang{command: words[0]}
	// The kernel passes all that follows the interpreter as one argument.
	if rest := strings.TrimSpace(strings.TrimSpace(line)[len(words[0]):]); rest != "" {
		asWritten.args = []string{rest}
	}
	if filepath.Base(words[0]) != "env" || strings.ContainsAny(line, `"'\$`) {
		return asWritten
	}
	var env []string
	for i, word := range words[1:] {
		switch {
		case word == "-S":
		case strings.HasPrefix(word, "-"):
			return asWritten
		case strings.Contains(word, "="):
			env = append(env, word)
		default:
			return &shebang{command: word, args: words[i+2:], env: env}
		}
	}
	return asWritten
}
