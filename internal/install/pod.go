package install

import (
	"path"
	"slices"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/podguest"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/text"
)

// inPod says what a command means in a cluster. Nothing is installed there, and
// the gateway can't read the image: a launcher's line runs the package baked into it.
func inPod(m *manifest.Manifest) (Status, error) {
	ref, err := podImage(m)
	if err != nil {
		return Status{}, err
	}
	status := Status{Image: ref, Installed: true, InPod: true}
	line, err := launcher.Parse(m.Command)
	switch {
	case err != nil:
		return status, err
	case len(m.Command) == 0:
		return status, fault.NoSandbox("no_entry_point", "Bulkhead can't read the entry point of %s in a cluster", ref).Fix("name the command to run in it")
	case line != nil && m.Image == "":
		return status, notBaked(m, line)
	}
	argv := m.Command
	if line != nil {
		pkg := line.Packages[0]
		status.Launcher, status.Requested = line.Tool, []string{pkg.Spec(line.Ecosystem)}
		baked := podguest.Baked{Name: pkg.Name, Version: pkg.Version, Command: line.Command, Guess: line.Guess}
		if line.Ecosystem == launcher.NPM {
			baked.Runner = map[bool]string{false: "node", true: "bun"}[line.Bun]
		}
		argv = baked.Args(line.Args)
	}
	status.Program = program.Program{Path: argv[0], Args: argv, Image: ref, Dir: m.Container.Dir, Identity: slices.Concat(m.Command, []string{"in", image.Repository(ref)})}
	return status, nil
}

// podImage names the locked image by its digest, which is all that a cluster can be held to.
func podImage(m *manifest.Manifest) (string, error) {
	ref, _ := image.For(m)
	entry, err := Locked(m)
	switch {
	case err != nil, entry == nil, entry.Install == nil && entry.Image == nil:
		return ref, err
	case entry.Install == nil && len(entry.Image.Digests) > 0 && entry.Image.Name == image.WithoutHost(ref):
		return image.Repository(ref) + "@" + entry.Image.Digests[0], nil
	}
	return "", fault.NoSandbox(CodeDrift, "the lock names an install for %s, and a pod installs nothing", m.Name).
		Fix("name its image by digest, and then a person can run: %s", HowToLock(m))
}

func notBaked(m *manifest.Manifest, line *launcher.Line) error {
	spec := line.Packages[0].Spec(line.Ecosystem)
	bake := []string{"bulkhead", "install", "--isolation", "container", m.Name}
	if m.Origin.File == "" {
		bake = slices.Concat(bake[:4], []string{"--name", m.Name, "--"}, m.Command[:len(m.Command)-len(line.Args)])
	} else if !m.Origin.DefaultFile {
		bake = append(bake, "--config", m.Origin.File)
	}
	pushed := "REGISTRY/" + path.Base(image.Repository(image.Tag(m.Name))) + ":1"
	return fault.NoSandbox("not_baked", "a pod installs nothing, so %s must be in its image, and this server names none", text.Line(spec)).
		Fix("bake one where there is Docker or Podman: %s\n  then tag %s as %s, push it, and add image: %[3]s (--image) to the same line", text.Shell(bake...), image.Tag(m.Name), pushed)
}
