package adopt

import (
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/broker/credential"
	"github.com/bulkhead/bulkhead/internal/text"
)

// settings yields the entry's variables and its own arguments, each by its name or option, with the value that it has here.
func (m *move) settings() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		give := func(name, value string) bool {
			value, _ = m.expand(value)
			return yield(name, value)
		}
		for _, v := range m.env {
			if !give(v.Name, v.Value) {
				return
			}
		}
		for _, name := range slices.Sorted(maps.Keys(m.outside)) {
			if !yield(name, m.outside[name]) {
				return
			}
		}
		_, own := dissect(m.argv)
		if m.docker {
			own = 1
		}
		for i := own; i < len(m.argv); {
			flag, value, words := option(m.argv, i)
			if name, set, ok := strings.Cut(value, "="); ok && m.docker && (flag == "-e" || flag == "--env") {
				flag, value = name, set
			}
			if i += words; !give(flag, value) {
				return
			}
		}
	}
}

// envFile reads the variables that the client loads from a file. The map is never nil.
func (m *move) envFile() (map[string]string, error) {
	vars := map[string]string{}
	path, _ := m.expand(m.server.original.EnvFile)
	if path == "" {
		return vars, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(m.project, path)
	}
	content, err := readText(path)
	if err != nil {
		return vars, problem("env_file_unreadable", "its envFile can't be read, so its variables can't be named: %w", err).Fix("run the import in the project that has the file")
	}
	for open, lines := "", strings.Split(content, "\n"); len(lines) > 0; lines = lines[1:] {
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(lines[0]), "export "), "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !ok || name == "" || strings.ContainsFunc(name, func(r rune) bool { return credential.NotAlphanumeric(r) && r != '_' }) {
			continue
		}
		if open = value[:min(1, len(value))]; open != `"` && open != "'" {
			value, _, _ = strings.Cut(value, " #")
			vars[name] = strings.TrimSpace(value)
			continue
		}
		for value = value[1:]; !strings.Contains(value, open) && len(lines) > 1; lines = lines[1:] {
			value += "\n" + strings.TrimRight(lines[1], "\r")
		}
		vars[name], _, _ = strings.Cut(value, open)
	}
	m.note("its envFile stays as it is, and a variable added there later needs: bulkhead grant " + entryMark + " --env NAME")
	return vars, nil
}

func readText(path string) (string, error) {
	data, err := bounded.File(path, 1<<20)
	if err != nil {
		return "", err
	}
	content, _, err := text.Decode(data)
	return content, err
}
