package install

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/install/registry"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/text"
)

// npm installs for npx, bunx and pnpm dlx alike.
type npm struct{ *request }

func (npm) bin() string { return filepath.Join("node_modules", ".bin") }

func (n npm) runtime(*record) (program.Program, error) {
	if n.line.Bun {
		return n.tool("bun")
	}
	return n.tool("node")
}

func (n npm) settings() (*registry.Config, error) {
	var at registry.NPM
	// If either is missing, that is reported where it is needed.
	if node := n.realPath("node"); node != "" {
		at.Prefix = filepath.Dir(filepath.Dir(node))
	}
	if cli := n.realPath("npm"); cli != "" {
		at.Package = filepath.Dir(filepath.Dir(cli))
	}
	return registry.ForNPM(n.user, at, n.line)
}

func (n npm) realPath(name string) string {
	found, err := n.caller.Find(name)
	if err != nil {
		return ""
	}
	target, _ := filepath.EvalSymlinks(found)
	return target
}

// step runs npm with the given settings and no others.
func (n npm) step(j *job, rc map[string]string, args ...string) (step, error) {
	tool, err := n.tool("npm")
	if err != nil {
		return step{}, err
	}
	var file strings.Builder
	for _, key := range slices.Sorted(maps.Keys(rc)) {
		name, _ := json.Marshal(key)
		value, _ := json.Marshal(rc[key])
		fmt.Fprintf(&file, "%s=%s\n", name, value)
	}
	userconfig, err := j.give("npmrc", file.String())
	return step{name: "npm " + args[0], program: tool, args: args, env: map[string]string{
		"npm_config_userconfig": userconfig, "npm_config_globalconfig": filepath.Join(j.given, "none"),
		"npm_config_cache": j.scratch, "npm_config_logs_max": "0", "npm_config_update_notifier": "false",
		"npm_config_audit": "false", "npm_config_fund": "false", "npm_config_progress": "false",
	}}, err
}

func (n npm) defaultRegistry(ctx context.Context, j *job) (string, error) {
	s, err := n.step(j, nil, "config", "get", "registry", "--global")
	if err != nil {
		return "", err
	}
	return j.ask(ctx, s)
}

func secretName(i int) string { return fmt.Sprintf("BULKHEAD_REGISTRY_%d", i) }

// lend takes every credential for a registry's host, since files may lie under another path.
func (n npm) lend(j *job) {
	for i, cred := range n.config.Credentials {
		host, _, _ := strings.Cut(strings.TrimPrefix(cred.Prefix, "//"), "/")
		for _, address := range n.config.URLs() {
			if strings.Contains(address, "://"+host+"/") {
				_, value, _ := strings.Cut(cred.Header(), " ")
				j.lendSecret(secretName(i), address, manifest.Secret{From: given(value)})
			}
		}
	}
}

// install fetches with scripts off and runs them afterwards, so that no
// package's code ever shares a sandbox with the registry or its token.
func (n npm) install(ctx context.Context, j *job) (*record, error) {
	if err := n.fetch(ctx, j); err != nil {
		return nil, err
	}
	lock, err := n.readLock(j)
	if err != nil {
		return nil, err
	}
	var scripted []string
	for _, folder := range slices.Sorted(maps.Keys(lock)) {
		if parts := strings.Split(folder, "node_modules/"); lock[folder].HasInstallScript {
			scripted = append(scripted, text.Line(parts[len(parts)-1]))
		}
	}
	if len(scripted) > 0 && !n.server.Install.Scripts {
		j.say("skipped the install scripts of %s\n  if the server needs them: set install.scripts: true", strings.Join(scripted[:min(len(scripted), 20)], ", "))
	} else if n.server.Install.Scripts {
		if err := n.runScripts(ctx, j); err != nil {
			return nil, err
		}
	}
	return n.inspect(j, lock)
}

func (n npm) fetch(ctx context.Context, j *job) error {
	wanted := map[string]string{}
	for _, p := range j.packages {
		wanted[p.Name] = cmp.Or(p.Version, n.config.Settings["tag"], "*")
	}
	project, _ := json.Marshal(map[string]any{"name": "bulkhead-install", "private": true, "dependencies": wanted})
	if err := os.WriteFile(filepath.Join(j.tree, "package.json"), project, 0o600); err != nil {
		return unwritable(err)
	}
	rc := maps.Clone(n.config.Settings)
	rc["registry"] = n.config.Default
	for scope, address := range n.config.Scopes {
		rc[scope+":registry"] = address
	}
	for i, cred := range n.config.Credentials {
		key := cred.Prefix + ":_auth"
		if cred.Bearer {
			key += "Token"
		}
		if _, used := j.secrets[secretName(i)]; used {
			rc[key] = "${" + secretName(i) + "}"
		}
	}
	// Preparing a git dependency runs its code, whatever ignore-scripts says.
	rc["git"] = filepath.Join(j.given, "no-git")
	rc["fetch-retry-mintimeout"], rc["fetch-retry-maxtimeout"] = "500", "3000"
	s, err := n.step(j, rc, "install", "--ignore-scripts")
	if err != nil {
		return err
	}
	s.online, s.alone, s.remedy = true, true, "check the package's name and version, and your registry and token in .npmrc"
	return j.run(ctx, s)
}

func (n npm) runScripts(ctx context.Context, j *job) error {
	rc := map[string]string{"dangerously-allow-all-scripts": "true"}
	// node-gyp would download the headers that came with Node.
	prefix := filepath.Dir(filepath.Dir(n.realPath("node")))
	headers := filepath.Join(prefix, "include", "node")
	_, missing := os.Stat(headers)
	s, err := n.step(j, rc, "rebuild", "--foreground-scripts")
	if err != nil {
		return err
	}
	if n.in != nil {
		s.env["npm_config_nodedir"] = "/usr/local" // as in Node's own images
	} else if missing == nil {
		s.env["npm_config_nodedir"], s.program.Runtime = prefix, append(s.program.Runtime, headers)
	}
	s.remedy = "install scripts have no network; if this one needs it, install the package yourself and name its program"
	return j.run(ctx, s)
}

// locked is an entry of package-lock.json.
type locked struct {
	Version, Integrity string
	Bin                map[string]string
	HasInstallScript   bool
}

func (npm) readLock(j *job) (map[string]locked, error) {
	root, err := os.OpenRoot(j.tree)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	data, err := tree{root}.read("package-lock.json", maxMetadata)
	if err != nil {
		return nil, err
	}
	var lock struct{ Packages map[string]locked }
	if json.Unmarshal(data, &lock) != nil || lock.Packages == nil {
		return nil, unsafe("package-lock.json", "is not one of npm 7 or later")
	}
	return lock.Packages, nil
}

// inspect takes versions from a lock that was read before any script ran.
func (n npm) inspect(j *job, lock map[string]locked) (*record, error) {
	t, err := j.openTree("")
	if err != nil {
		return nil, err
	}
	defer t.Close()
	rec := &record{Commands: map[string]command{}}
	for i, p := range j.packages {
		folder := "node_modules/" + p.Name
		entry := lock[folder]
		if !plainWord(entry.Version) {
			return nil, unsafe(folder, "has no version")
		}
		rec.Packages = append(rec.Packages, Package{p.Name, entry.Version, entry.Integrity})
		for name, file := range entry.Bin {
			file = path.Join(folder, file)
			if _, taken := rec.Commands[name]; !taken && plainWord(name) && t.isFile(file) {
				rec.Commands[name] = n.command(t, name, file)
			}
		}
		if i == 0 && len(slices.Compact(slices.Sorted(maps.Values(entry.Bin)))) == 1 {
			rec.Only = slices.Min(slices.Collect(maps.Keys(entry.Bin)))
		}
	}
	return rec, nil
}

// command never takes an interpreter's path from the package. If the file is
// not plainly for Node, it is executed, and the sandbox's view decides.
func (n npm) command(t tree, name, file string) command {
	c := command{Path: filepath.FromSlash(file)}
	// Some programs look at the name by which they were called.
	link := filepath.Join(n.bin(), name)
	linked, err := t.Stat(link)
	if own, _ := t.Stat(file); err == nil && os.SameFile(linked, own) {
		c.Path = link
	}
	start, _ := t.read(file, 256)
	first, _, _ := strings.Cut(string(start), "\n")
	if line, ok := strings.CutPrefix(first, "#!"); ok {
		words := strings.Fields(line)
		c.Script = len(words) > 0 && len(words) <= 2 && path.Base(words[len(words)-1]) == "node"
	} else {
		c.Script = slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(file))
	}
	return c
}
