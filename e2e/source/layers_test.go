package source

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const internal = "github.com/bulkhead/bulkhead/internal/"

// layers reads the architecture's table, in which the top layer is 1.
func layers(t *testing.T) map[string]int {
	page, err := os.ReadFile(filepath.Join(testbed.Root(t), "docs", "architecture.md"))
	testbed.Must(t, err)
	found := map[string]int{}
	for i, row := range regexp.MustCompile("(?m)^\\| [a-z]+ \\| `([^|]*)` \\|").FindAllStringSubmatch(string(page), -1) {
		for name := range strings.SplitSeq(row[1], "`, `") {
			found[name] = i + 1
		}
	}
	return found
}

func TestImportsPointDownTheArchitecturesTable(t *testing.T) {
	table, used := layers(t), map[string]bool{}
	layerOf := func(pkg string) int {
		for ; pkg != "."; pkg = path.Dir(pkg) {
			if table[pkg] != 0 {
				used[pkg] = true
				break
			}
		}
		return table[pkg]
	}
	for _, system := range []string{"linux", "darwin", "windows"} {
		cmd := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/bulkhead", "./sandbox", "./egress")
		cmd.Dir, cmd.Env = testbed.Root(t), append(os.Environ(), "GOOS="+system)
		for line := range strings.Lines(testbed.Finish(t, cmd).Want(t, 0).Stdout) {
			names := strings.Fields(line)
			pkg, ours := strings.CutPrefix(names[0], internal)
			if !ours {
				continue
			}
			if layerOf(pkg) == 0 {
				t.Fatalf("%s is in no layer of docs/architecture.md", pkg)
			}
			for _, name := range names[1:] {
				if imported, ours := strings.CutPrefix(name, internal); ours && layerOf(imported) < layerOf(pkg) {
					t.Errorf("on %s, %s imports %s, which is above it", system, pkg, imported)
				}
			}
		}
	}
	for name := range table {
		if !used[name] {
			t.Errorf("docs/architecture.md lists %s, which the product doesn't use", name)
		}
	}
}
