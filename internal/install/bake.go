package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/image/store"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

const (
	// bakedTree is where an install's tree is, both while it is made and in the image.
	bakedTree = "/opt/mcp"
	nobody    = 65534
)

// contents sums up what a line asks an image to hold. It is a stored format, whose version comes first.
func (r *request) contents() string {
	data, _ := json.Marshal([]any{r.line.Ecosystem, r.specs(), r.line.Command, r.config.Sources, r.line.Python, r.line.Bun, r.server.Install.Scripts})
	return fmt.Sprintf("1-%.16x", sha256.Sum256(data))
}

// toolIn is a program on an image's PATH.
func toolIn(img *store.Image, name string) program.Program {
	return program.Program{Image: img.ID, Path: name, Args: []string{name}, Dir: img.Config.WorkingDir, Env: variablesOf(img, &manifest.Manifest{})}
}

// inside is a path below the job's folders, as a step in an image sees it. Any other word stays.
func (j *job) inside(word string) string {
	if rest, ok := strings.CutPrefix(word, j.tree); ok && j.tree != "" && j.in != nil {
		return bakedTree + filepath.ToSlash(rest)
	}
	return word
}

// moveIn rewrites a step's sandbox for an image, so that installers write the final paths.
func (j *job) moveIn(m *manifest.Manifest, p *program.Program) error {
	m.Image, m.Filesystem = p.Image, manifest.Filesystem{}
	for i, word := range m.Command {
		m.Command[i] = j.inside(word)
	}
	for name, value := range m.Env {
		m.Env[name] = j.inside(value)
	}
	// What the image says of registries and caches yields to the user's settings.
	var kept []string
	for _, pair := range p.Env {
		if lower := strings.ToLower(pair); !strings.HasPrefix(lower, "npm_config_") && !strings.HasPrefix(lower, "uv_") && !strings.HasPrefix(lower, "pip_") {
			kept = append(kept, pair)
		}
	}
	if p.Env, p.Path = kept, m.Command[0]; j.tree == "" {
		return nil
	}
	p.Dir = bakedTree
	for _, dir := range []string{j.tree, j.scratch, j.given} {
		m.Filesystem.Mounts = append(m.Filesystem.Mounts, manifest.Mount{Source: dir, Target: j.inside(dir), Writable: dir != j.given})
		if err := handOver(dir); err != nil {
			return unwritable(err)
		}
	}
	return nil
}

// handOver gives root's folder, and what was put in it, to a user that a container can have.
func handOver(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.Lchown(filepath.Join(dir, entry.Name()), nobody, nobody))
	}
	return errors.Join(err, os.Lchown(dir, nobody, nobody))
}

// bake turns the tree into an image. Nothing else that the install could see goes into it.
func (j *job) bake(ctx context.Context, rec *record) error {
	defer removeTree(j.tree)
	name, err := j.commandName(rec)
	if err != nil {
		return err
	}
	base, command := j.in.base, rec.Commands[name]
	bin, search := path.Join(bakedTree, filepath.ToSlash(command.Path)), backend.ImagePath
	for _, pair := range base.Config.Env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			search = value
		}
	}
	layer := store.Layer{
		Name: fmt.Sprintf("%.8x", sha256.Sum256([]byte(j.slot.folder))), Files: j.tree, Target: bakedTree, Command: []string{bin},
		Labels: map[string]string{
			labelBin: bin, labelRunner: "", labelInstall: j.contents(), labelBase: j.in.ref, labelBaseID: base.ID,
			labelPackage: rec.Packages[0].Name + " " + rec.Packages[0].Version,
		},
	}
	if j.line.Ecosystem == launcher.Python {
		search = path.Join(bakedTree, uvFolder, "bin") + ":" + search
	}
	if command.Script {
		layer.Labels[labelRunner] = cmp.Or(map[bool]string{true: "bun"}[j.line.Bun], "node")
	}
	layer.Env = []string{"PATH=" + path.Join(bakedTree, filepath.ToSlash(j.kind.bin())) + ":" + search}
	j.say("baking %s on %s", image.Tag(j.server.Name), j.in.ref)
	id, err := j.in.store.Extend(ctx, base, layer)
	if err != nil {
		return err
	}
	// Engines spell an id in one way when they commit, and in another when asked.
	img, err := j.in.store.Find(ctx, id)
	if img != nil {
		rec.Image = img.ID
	}
	return err
}
