package install

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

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
	// If either is missing, that is reported where it is needed.
	return registry.ForNPM(n.user, registry.NPM{Node: n.realPath("node"), CLI: n.realPath("npm")}, n.line)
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
		if wanted[p.Name] = cmp.Or(p.Version, "*"); p.Version == "" && slices.Contains(n.line.Latest, p.Name) {
			wanted[p.Name] = "latest"
		}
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
	// An npm that is older than this setting would pass over it in silence.
	if days, _ := strconv.ParseFloat(rc["min-release-age"], 64); days > 0 && rc["before"] == "" {
		rc["before"] = time.Now().Add(-time.Duration(days * float64(24*time.Hour))).UTC().Format(time.RFC3339)
	}
	delete(rc, "min-release-age")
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
