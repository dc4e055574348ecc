package secret

import (
	"context"
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Folder is where a sandbox finds the secrets that are files.
const Folder = "/.bulkhead-secrets"

// maxSource bounds a file from which one profile or context is taken.
const maxSource = 8 << 20

// Files returns the files, by path, in which a sandbox gets a secret's value, and the variables that lead to them.
func Files(name string, from manifest.Source, value string) (files, env map[string]string) {
	file := path.Join(Folder, name)
	files, env = map[string]string{file: value}, map[string]string{name: file}
	switch from.Kind {
	case manifest.FromAWS:
		files[file], files[file+".config"] = awsFiles(from.Ref, value)
		env[AWSCredentials], env[awsConfig] = file, file+".config"
		// Some libraries read the config only if told to.
		env["AWS_SDK_LOAD_CONFIG"] = "1"
	case manifest.FromKube:
		env[Kubeconfig] = file
	}
	return files, env
}

// SourceFiles lists the files that a source reads, which no server may see.
func SourceFiles(d dirs.Dirs, from manifest.Source) []string {
	switch from.Kind {
	case manifest.FromFile:
		return []string{from.Ref}
	case manifest.FromAWS:
		return awsSources(d)
	case manifest.FromKube:
		private, _ := kubeFiles(d, from.Ref)
		return append(kubeSources(d), private...)
	}
	return nil
}

// HandedFiles lists the files whose content an exposed secret can hold: SourceFiles, and those that need no hiding.
func HandedFiles(d dirs.Dirs, from manifest.Source) []string {
	if from.Kind != manifest.FromKube {
		return SourceFiles(d, from)
	}
	private, public := kubeFiles(d, from.Ref)
	return slices.Concat(kubeSources(d), private, public)
}

// readAsFile returns a file's bytes as they are: keys can be binary, and ssh wants the last line break.
func readAsFile(ctx context.Context, d dirs.Dirs, from manifest.Source) (value string, err error) {
	switch from.Kind {
	case manifest.FromFile:
		data, err := readFile(from.Ref, MaxSize)
		return string(data), err
	case manifest.FromAWS:
		value, err = awsProfile(d, from.Ref)
	case manifest.FromKube:
		value, err = kubeContext(d, from.Ref)
	default:
		if value, err = fetch(ctx, d, from); strings.Contains(value, "\n") {
			value += "\n"
		}
	}
	if len(value) > MaxSize+1 {
		return "", errTooLarge
	}
	return value, err
}

// readSettings returns the text of another program's settings, or nothing if there is no such file.
func readSettings(file string) (string, error) {
	if _, err := os.Stat(file); os.IsNotExist(err) || file == os.DevNull {
		return "", nil
	}
	data, err := readFile(file, maxSource)
	if err != nil {
		return "", err
	}
	decoded, _, err := text.Decode(data)
	return decoded, err
}

// credentialsIn finds what a server may log on its own out of a file: the
// values of the keys, in JSON or a key to a line, that are named like credentials.
func credentialsIn(files []string) (found []string) {
	var visit func(key string, v any)
	visit = func(key string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for key, member := range v {
				visit(key, member)
			}
		case []any:
			for _, item := range v {
				visit(key, item)
			}
		case string:
			named := func(word string) bool { return strings.Contains(strings.ToLower(key), word) }
			if len(v) >= 6 && slices.ContainsFunc([]string{"key", "secret", "token", "pass", "auth"}, named) {
				found = append(found, v)
			}
		}
	}
	for _, file := range files {
		found = append(found, strings.TrimSpace(file))
		var document any
		if json.Unmarshal([]byte(file), &document) == nil {
			visit("", document)
			continue
		}
		for line := range strings.Lines(file) {
			if i := strings.IndexAny(line, "=:"); i > 0 {
				visit(line[:i], strings.Trim(line[i+1:], " \t\r\n\"'"))
			}
		}
	}
	return found
}

// choices words the names that a person could have meant.
func choices(names []string) string {
	if len(names) == 0 {
		return "there is none"
	}
	slices.Sort(names)
	return "there is " + text.Line(text.Cut(strings.Join(slices.Compact(names), ", "), 300))
}
