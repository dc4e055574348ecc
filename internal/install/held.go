package install

import (
	"context"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/image/store"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// The programs that print the version of each package named, as an image has it installed, or a dash.
const (
	npmVersions = `const fs = require("fs"), path = require("path"), [bin, ...names] = process.argv.slice(1);
const roots = [path.join(process.execPath, "../../lib"), "/usr/local/lib", "/usr/lib", process.cwd()];
try { roots.unshift(fs.realpathSync(bin).split("/node_modules/")[0]) } catch {}
for (const name of names) {
  const file = roots.map(root => path.join(root, "node_modules", name, "package.json")).find(fs.existsSync);
  console.log(file ? JSON.parse(fs.readFileSync(file)).version : "-");
}`
	pythonVersions = `import importlib.metadata, shutil, sys
for name in sys.argv[2:]:
    try:
        print(importlib.metadata.version(name))
    except importlib.metadata.PackageNotFoundError:
        print("some" if name == "uv" and shutil.which(name) else "-")`
)

// heldBy reports whether an image holds the packages. One that Bulkhead didn't
// bake is asked, in a sandbox with nothing granted.
func (r *request) heldBy(ctx context.Context, img *store.Image) bool {
	if contents := img.Config.Labels[labelInstall]; contents != "" || r.in.passive {
		return contents == r.contents()
	}
	argv := []string{"node", "-e", npmVersions, "--"}
	if r.line.Ecosystem == launcher.Python {
		argv = []string{"python3", "-I", "-c", pythonVersions}
	}
	argv = append(argv, img.Config.Labels[labelBin])
	for _, p := range r.line.Packages {
		argv = append(argv, p.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	out, err := r.in.job(r.line).output(ctx, step{name: argv[0], program: toolIn(img, argv[0]), args: argv[1:]})
	return err == nil && slices.EqualFunc(r.line.Packages, strings.Fields(out), func(p launcher.Package, held string) bool {
		return held != "-" && (p.Version == "" || strings.TrimPrefix(p.Version, "==") == held)
	})
}
