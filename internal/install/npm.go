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
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/text"
)

const project = "bulkhead-install"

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

func (npm) prepare(context.Context, *job) error { return nil }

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
func (n npm) install(ctx context.Context, j *job) (*record, *lockfile.Pin, error) {
	for _, s := range j.sources {
		if err := n.pack(ctx, j, s); err != nil {
			return nil, nil, err
		}
	}
	lock, err := n.fetch(ctx, j)
	if err != nil {
		return nil, nil, err
	}
	pin := &lockfile.Pin{Tree: j.treeOf(lock)}
	if pin.Packages, err = n.packagesIn(j, lock); err != nil {
		return nil, nil, err
	}
	scripted := j.skipped
	for _, folder := range slices.Sorted(maps.Keys(lock)) {
		// One for another platform is locked but not installed.
		_, missing := os.Lstat(filepath.Join(j.tree, folder))
		if name := text.Line(nameAt(folder)); lock[folder].HasInstallScript && missing == nil && !slices.Contains(scripted, name) {
			scripted = append(scripted, name)
		}
	}
	if n.server.Install.Scripts {
		err = n.runScripts(ctx, j, "rebuild")
	} else if j.skipped = scripted; len(scripted) > 0 {
		j.say("%s", skippedNote(scripted))
	}
	if err != nil {
		return nil, nil, err
	}
	rec, err := n.inspect(j, lock)
	if err == nil && n.in == nil && !n.line.Bun && (j.addons || n.server.Install.Scripts && len(scripted) > 0) {
		rec.Node, err = j.askNode(ctx)
	}
	return rec, pin, err
}

func (n npm) latest(ctx context.Context, j *job) ([]Package, error) {
	lock, err := n.fetch(ctx, j, "--package-lock-only")
	if err != nil {
		return nil, err
	}
	return n.packagesIn(j, lock)
}

func (npm) packagesIn(j *job, lock map[string]locked) (found []Package, err error) {
	for _, p := range j.packages {
		entry := lock[modules+p.Name]
		if !plainWord(entry.Version) {
			return nil, unsafe(modules+p.Name, "has no version")
		}
		found = append(found, Package{Name: p.Name, Version: entry.Version, Integrity: entry.Integrity})
	}
	return found, nil
}

func (n npm) fetch(ctx context.Context, j *job, options ...string) (map[string]locked, error) {
	wanted := map[string]string{}
	for _, p := range j.packages {
		wanted[p.Name] = cmp.Or(p.Version, n.config.Settings["tag"], "*")
	}
	description, _ := json.Marshal(map[string]any{"name": project, "private": true, "dependencies": wanted})
	err := os.WriteFile(filepath.Join(j.tree, "package.json"), description, 0o600)
	if err == nil && j.whole {
		err = os.WriteFile(filepath.Join(j.tree, "package-lock.json"), j.lockFor(wanted), 0o600)
	}
	if err != nil {
		return nil, unwritable(err)
	}
	if err := n.fetchInto(ctx, j, options...); err != nil {
		return nil, err
	}
	return n.readLock(j)
}

func (n npm) fetchInto(ctx context.Context, j *job, options ...string) error {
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
	s, err := n.step(j, rc, append([]string{"install", "--ignore-scripts"}, options...)...)
	if err != nil {
		return err
	}
	s.online, s.alone, s.remedy = true, true, "check the package's name and version, and your registry and token in .npmrc; another host that it needs goes in install.allow"
	return j.run(ctx, s)
}

func (n npm) runScripts(ctx context.Context, j *job, args ...string) error {
	rc := map[string]string{"dangerously-allow-all-scripts": "true"}
	// node-gyp would download the headers that came with Node.
	prefix := filepath.Dir(filepath.Dir(n.realPath("node")))
	headers := filepath.Join(prefix, "include", "node")
	_, missing := os.Stat(headers)
	s, err := n.step(j, rc, append(args, "--foreground-scripts")...)
	if err != nil {
		return err
	}
	if n.in != nil {
		s.env["npm_config_nodedir"] = "/usr/local" // as in Node's own images
	} else if missing == nil {
		s.env["npm_config_nodedir"], s.program.Runtime = prefix, append(s.program.Runtime, headers)
	}
	s.via, s.remedy = j.allowed(), "install scripts reach only the hosts in install.allow; if this one downloads something, add its host there"
	return j.run(ctx, s)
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
		for name, file := range entry.Bin {
			file = path.Join(folder, file)
			if _, taken := rec.Commands[name]; !taken && plainWord(name) && t.isFile(file) {
				rec.Commands[name] = n.command(t, name, file)
			}
		}
		if i == 0 && len(slices.Compact(slices.Sorted(maps.Values(entry.Bin)))) == 1 {
			rec.Only = slices.Min(slices.Collect(maps.Keys(entry.Bin)))
		} else if _, ok := entry.Bin[path.Base(p.Name)]; i == 0 && ok {
			rec.Only = path.Base(p.Name)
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
