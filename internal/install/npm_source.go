package install

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// packageJSON is what is read of a source's package.json.
type packageJSON struct {
	Name, Version                          string
	Bin                                    any
	Scripts, Dependencies, DevDependencies map[string]string
	raw                                    []byte
}

func (s *source) packageJSON() (*packageJSON, error) {
	var data []byte
	if !s.Git {
		data = topFile(s.archive, "package.json")
	} else if t, err := rooted(s.work.tree); err == nil {
		defer t.Close()
		data, _ = t.metadata(path.Join(s.Folder, "package.json"))
	}
	p := &packageJSON{raw: []byte(strings.TrimPrefix(string(data), "\ufeff"))}
	if json.Unmarshal(p.raw, p) != nil || !isNPMName(p.Name) || !plainWord(p.Version) {
		return nil, fault.New(fault.ExitFailed, "not_a_package", "%s has no package.json with a name and a version", s.Source).
			Fix("check its address; for a folder of a repository, add #path:FOLDER")
	}
	return p, nil
}

func isNPMName(name string) bool {
	line, _ := launcher.Parse([]string{"npx", "--", name})
	return line != nil && line.Packages[0] == launcher.Package{Name: name}
}

// topFile returns a file that lies in the top folder of a tarball, or nothing.
func topFile(archive, name string) []byte {
	f, err := os.Open(archive)
	if err != nil {
		return nil
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return nil
	}
	for files := tar.NewReader(io.LimitReader(unzipped, 4*maxArchive)); ; {
		header, err := files.Next()
		if err != nil {
			return nil
		}
		if _, rest, _ := strings.Cut(header.Name, "/"); rest == name && header.Size <= maxMetadata {
			data, _ := io.ReadAll(files)
			return data
		}
	}
}

func (npm) study(_ context.Context, s *source) error {
	p, err := s.packageJSON()
	if err != nil {
		return err
	}
	s.Name, s.Version = p.Name, p.Version
	for _, needed := range []map[string]string{p.Dependencies, p.DevDependencies} {
		for _, name := range slices.Sorted(maps.Keys(needed)) {
			if s.needs == "" && isNPMName(name) && !strings.ContainsAny(needed[name], ":/") {
				s.needs = name
			}
		}
	}
	return nil
}

// pack makes a source one tarball, and the line's package that tarball.
func (n npm) pack(ctx context.Context, j *job, s *source) error {
	ending := ""
	if s.Git {
		if err := n.packCheckout(ctx, j, s); err != nil {
			return err
		}
		ending = ".tgz"
	}
	if err := j.take(s, ending); err != nil {
		return err
	}
	j.packages[s.at] = launcher.Package{Name: s.Name, Version: j.tarballSpec(s)}
	return nil
}

func (j *job) tarballSpec(s *source) string {
	return "file:../" + path.Base(filepath.ToSlash(j.inside(j.given))) + "/" + filepath.Base(s.archive)
}

// packCheckout runs the repository's prepare script if scripts are on, or if
// there is no executable without it. Its tools are fetched first, and it runs without the registry.
func (n npm) packCheckout(ctx context.Context, j *job, s *source) error {
	p, err := s.packageJSON()
	if err != nil {
		return err
	}
	work, folder := s.work, filepath.Join(s.work.tree, s.Folder)
	t, err := rooted(work.tree)
	if err != nil {
		return err
	}
	defer t.Close()
	// A repository's own settings could send the installer, and its token, elsewhere.
	for dir := path.Join(s.Folder, "x"); dir != "."; {
		dir = path.Dir(dir)
		_ = t.RemoveAll(path.Join(dir, ".npmrc"))
	}
	build := p.Scripts["prepare"] != "" && (n.server.Install.Scripts || !hasExecutables(t, s.Folder, p.Bin))
	if build {
		j.say("building %s, with no access to the registry", s.Name)
		if err := n.fetchInto(ctx, work, "--include=dev", "--prefix", folder); err != nil {
			return err
		}
		if n.server.Install.Scripts {
			if err := n.runScripts(ctx, work, "rebuild", "--prefix", folder); err != nil {
				return err
			}
		}
		if err := n.runScripts(ctx, work, "run", "prepare", "--prefix", folder); err != nil {
			return err
		}
	} else if p.Scripts["prepare"] != "" {
		j.skipped = append(j.skipped, s.Name)
	}
	// Some versions of npm run this script as they pack, whatever they are told.
	var fields map[string]any
	_ = json.Unmarshal(p.raw, &fields)
	delete(p.Scripts, "prepare")
	fields["scripts"] = p.Scripts
	plain, _ := json.MarshalIndent(fields, "", "  ")
	name := path.Join(s.Folder, "package.json")
	if !t.isFile(name) || t.WriteFile(name, plain, 0o644) != nil {
		return unsafe(name, "can't be rewritten")
	}
	scratch, err := rooted(work.scratch)
	if err != nil {
		return err
	}
	defer scratch.Close()
	_ = scratch.Mkdir("out", 0o700)
	packing, err := n.step(work, nil, "pack", "--silent", "--ignore-scripts", "--pack-destination", filepath.Join(work.scratch, "out"), folder)
	if err != nil {
		return err
	}
	packing.stdout, packing.alone, packing.remedy = io.Discard, true, "check that npm pack works in that repository"
	return work.run(ctx, packing)
}

func hasExecutables(t tree, folder string, bin any) bool {
	files := []any{bin}
	if named, ok := bin.(map[string]any); ok {
		files = slices.Collect(maps.Values(named))
	}
	return !slices.ContainsFunc(files, func(file any) bool {
		name, ok := file.(string)
		return ok && !t.isFile(path.Join(folder, name))
	})
}
