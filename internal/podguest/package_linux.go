package podguest

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// bakedTree is where bulkhead install leaves a package in an image.
const bakedTree = "/opt/mcp"

// execute runs as the server, under all its restrictions.
func (b Baked) execute(args []string) error {
	file, err := b.find(bakedTree)
	if err != nil {
		return err
	}
	argv := append([]string{file}, args...)
	if err = os.Setenv("PATH", path.Dir(file)+":"+os.Getenv("PATH")); err == nil && b.Runner != "" && isForNode(file) {
		argv = append([]string{b.Runner}, argv...)
		file, err = exec.LookPath(b.Runner)
	}
	if err == nil {
		err = syscall.Exec(file, argv, os.Environ())
	}
	return fault.New(fault.ExitNotFound, "not_executable", "%s: %w", argv[0], err).Fix("bake the package on an image that has its interpreter")
}

// isForNode reports whether a package's executable is plainly a script for Node, which need have no first line that says so.
func isForNode(file string) bool {
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, 256)
	n, _ := f.Read(start)
	first, _, _ := strings.Cut(string(start[:n]), "\n")
	if line, found := strings.CutPrefix(first, "#!"); found {
		words := strings.Fields(line)
		return len(words) > 0 && len(words) <= 2 && path.Base(words[len(words)-1]) == "node"
	}
	target, _ := filepath.EvalSymlinks(file)
	return slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(target))
}

func (b Baked) find(tree string) (string, error) {
	look, bin := b.inVenv, "venv/bin"
	if b.Runner != "" {
		look, bin = b.inModules, "node_modules/.bin"
	}
	version, commands := look(tree)
	const remedy = "bake it with bulkhead install --isolation container, push that image, and name it under image"
	if version == "" {
		return "", fault.New(fault.ExitNotFound, "not_baked", "the image has no %s in %s", b.Name, tree).Fix(remedy)
	}
	if wanted, exact := b.exactVersion(); exact && trimZeros(wanted) != trimZeros(version) {
		return "", fault.New(fault.ExitNotFound, "not_baked", "the image has %s %s, and the line asks for %s", b.Name, version, wanted).Fix(remedy)
	}
	for _, command := range []string{b.Command, word(b.Guess && len(commands) == 1, strings.Join(commands, ""), b.Command)} {
		if file := path.Join(tree, bin, command); syscall.Access(file, syscall.F_OK) == nil {
			return file, nil
		}
	}
	return "", fault.New(fault.ExitNotFound, "no_executable", "%s has no executable called %s", b.Name, b.Command).Fix("name one on the line, after the package")
}

func (b Baked) exactVersion() (string, bool) {
	version, pinned := strings.CutPrefix(b.Version, "==")
	if b.Runner != "" {
		release, _, _ := strings.Cut(version, "-")
		return version, strings.Count(release, ".") == 2 && strings.Trim(release, "0123456789.") == "" && !strings.ContainsAny(version, " |")
	}
	return version, pinned && !strings.ContainsAny(version, "*,=")
}

// trimZeros makes Python's 1.2 and 1.2.0 the same.
func trimZeros(version string) string {
	for strings.HasSuffix(version, ".0") {
		version = strings.TrimSuffix(version, ".0")
	}
	return version
}

// inModules lists one name for each of the package's executables.
func (b Baked) inModules(tree string) (version string, commands []string) {
	data, _ := os.ReadFile(path.Join(tree, "node_modules", b.Name, "package.json"))
	var description struct {
		Version string
		Bin     any
	}
	_ = json.Unmarshal(data, &description) // one that can't be read has no version
	named, several := description.Bin.(map[string]any)
	if !several {
		return description.Version, []string{path.Base(b.Name)}
	}
	var files []string
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if file, _ := named[name].(string); !slices.Contains(files, file) {
			files, commands = append(files, file), append(commands, name)
		}
	}
	return description.Version, commands
}

func (b Baked) inVenv(tree string) (version string, commands []string) {
	normal := strings.NewReplacer("-", "_", ".", "_").Replace
	records, _ := filepath.Glob(tree + "/venv/lib/*/site-packages/*.dist-info")
	for _, record := range records {
		name, version, _ := strings.Cut(strings.TrimSuffix(path.Base(record), ".dist-info"), "-")
		if !strings.EqualFold(normal(name), normal(b.Name)) {
			continue
		}
		files, _ := os.ReadFile(record + "/RECORD")
		for line := range strings.Lines(string(files)) {
			if rest, found := strings.CutPrefix(line, "../../../bin/"); found {
				command, _, _ := strings.Cut(rest, ",")
				commands = append(commands, command)
			}
		}
		return version, commands
	}
	return "", nil
}
