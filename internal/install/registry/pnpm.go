package registry

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// pnpmTokens is pnpm's _auth: by registry and then by scope, of which "@" is the default.
type pnpmTokens map[string]map[string]struct {
	Token string `yaml:"authToken"`
}

func (u User) pnpmFolder() string {
	switch own, xdg := u.Env["PNPM_CONFIG_HOME"], u.Env["XDG_CONFIG_HOME"]; {
	case own != "":
		return own
	case xdg != "":
		return filepath.Join(xdg, "pnpm")
	case u.OS == "darwin":
		return filepath.Join(u.Home, "Library", "Preferences", "pnpm")
	case u.OS == "windows":
		return filepath.Join(u.Home, "AppData", "Local", "pnpm", "config")
	}
	return filepath.Join(u.configHome(), "pnpm")
}

// loadPnpm adds what pnpm 11 and later read, and beneath it what earlier ones do.
func (rc npmrc) loadPnpm(u User) error {
	rc.loadEnv("pnpm_config_", u.Env)
	var tokens pnpmTokens
	if yaml.Unmarshal([]byte(rc["_auth"]), &tokens) != nil {
		// The cause is not shown, as it would quote a token.
		return bad("pnpm_config__auth is not a map of registries, scopes and tokens").Fix("mend that variable")
	}
	delete(rc, "_auth")
	rc.putTokens(tokens, u.Env)
	if file := rc["npmrc-auth-file"]; file != "" {
		rc.put("userconfig", file)
	}
	rc.loadEnv("npm_config_", u.Env)
	folder := u.pnpmFolder()
	return cmp.Or(rc.loadPnpmYAML(filepath.Join(folder, "config.yaml"), u.Env),
		rc.loadFile(filepath.Join(folder, "auth.ini"), u.Env), rc.loadFile(filepath.Join(folder, "rc"), u.Env))
}

func (rc npmrc) loadPnpmYAML(path string, env map[string]string) error {
	var file struct {
		Registry   string
		Registries map[string]yaml.Node
		Tokens     pnpmTokens `yaml:"_auth"`
		AuthFile   string     `yaml:"npmrcAuthFile"`
		Proxy      string     `yaml:"httpsProxy"`
		NoProxy    string     `yaml:"noProxy"`
		Age        string     `yaml:"minimumReleaseAge"`
		AnyAge     []string   `yaml:"minimumReleaseAgeExclude"`
	}
	content, err := read(path)
	if err != nil {
		return err
	}
	if yaml.Unmarshal([]byte(content), &file) != nil {
		return unreadable(path, errors.New("it is not YAML of pnpm's settings"))
	}
	rc.putTokens(file.Tokens, env)
	// It maps scopes to URLs, or else URLs to their scopes.
	for _, key := range slices.Sorted(maps.Keys(file.Registries)) {
		var declared struct{ Scopes []string }
		if node := file.Registries[key]; node.Kind == yaml.ScalarNode && node.Value != "" {
			rc.put(registryKey(key), expand(node.Value, env))
		} else if node.Decode(&declared) != nil {
			return unreadable(path, errors.New("its registries are not as pnpm takes them"))
		}
		for _, scope := range declared.Scopes {
			rc.put(registryKey(scope), expand(key, env))
		}
	}
	for key, value := range map[string]string{
		"registry": file.Registry, "userconfig": file.AuthFile, "https-proxy": file.Proxy, "noproxy": file.NoProxy,
		"minimum-release-age": file.Age, "minimum-release-age-exclude": strings.Join(file.AnyAge, ","),
	} {
		if value != "" {
			rc.put(key, expand(value, env))
		}
	}
	return nil
}

func registryKey(scope string) string {
	if scope == "@" || scope == "default" {
		return "registry"
	}
	return scope + ":registry"
}

// putTokens also sends each scope to the registry of its token, as pnpm does.
func (rc npmrc) putTokens(tokens pnpmTokens, env map[string]string) {
	for _, address := range slices.Sorted(maps.Keys(tokens)) {
		for scope, entry := range tokens[address] {
			rc.put(registryKey(scope), address)
			rc.put(strings.TrimSuffix(prefixOf(address)+":"+scope, ":@")+":_authToken", expand(entry.Token, env))
		}
	}
}

// finishPnpm words in npm's keys what pnpm alone has. npm takes one token for
// a registry, so that of the package's own scope comes first.
func (rc npmrc) finishPnpm(pkg string) {
	rc.putAge(rc["minimum-release-age"], time.Minute, rc["minimum-release-age-exclude"])
	own, _, _ := strings.Cut(pkg, "/")
	for _, key := range slices.Sorted(maps.Keys(rc)) {
		prefix, rest, _ := strings.Cut(key, ":@")
		if scope, ok := strings.CutSuffix(rest, ":_authToken"); ok {
			if general := prefix + ":_authToken"; "@"+scope == own || rc[general] == "" {
				rc[general] = rc[key]
			}
			delete(rc, key)
		}
	}
}
