package registry

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// NPM is where npm is installed.
type NPM struct {
	// Prefix is the folder above node's, and Package is npm's own.
	Prefix, Package string
}

// ForNPM reads the settings that the line's launcher would have used.
func ForNPM(u User, npm NPM, line *launcher.Line) (*Config, error) {
	rc, err := loadNPM(u, npm, line)
	if err != nil {
		return nil, err
	}
	c := &Config{Sources: Sources{Scopes: map[string]string{}, Settings: map[string]string{}}}
	if c.Default, err = c.add(cmp.Or(line.Registry, rc["registry"])); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(rc)) {
		if scope, ok := strings.CutSuffix(key, ":registry"); ok && strings.HasPrefix(scope, "@") && rc[key] != "" {
			if c.Scopes[scope], err = c.add(rc[key]); err != nil {
				return nil, err
			}
		}
		if at := strings.LastIndex(key, ":_"); at > 0 && strings.HasPrefix(key, "//") {
			c.addCredential(rc.credential(key[:at+1], strings.TrimSuffix(key[:at], "/")+"/"))
		}
	}
	if c.Default != "" {
		c.addCredential(rc.credential("", prefixOf(c.Default)))
	}
	for _, name := range []string{"before", "min-release-age", "tag", "legacy-peer-deps", "engine-strict", "replace-registry-host"} {
		c.set(name, line.Settings[name], rc.value(name))
	}
	c.Proxy.URL, c.Proxy.Except = cmp.Or(rc.value("https-proxy"), rc.value("proxy")), strings.ReplaceAll(rc.value("noproxy"), "\n", ",")
	c.caText = strings.ReplaceAll(rc.value("ca"), `\n`, "\n")
	c.trustVariables(u, "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
	return c, c.trust(u, "cafile", rc.value("cafile"))
}

// loadNPM reads each layer that npm reads, bar the project's.
func loadNPM(u User, npm NPM, line *launcher.Line) (npmrc, error) {
	rc, builtin := npmrc{}, npmrc{}
	rc.loadEnv(u.Env)
	var err error
	switch line.Tool {
	case "bunx":
		err = rc.loadBun(u)
	case "pnpm dlx":
		err = rc.loadFile(filepath.Join(u.configHome(), "pnpm", "rc"), u.Env)
	}
	if err = cmp.Or(err, builtin.loadFile(filepath.Join(npm.Package, "npmrc"), u.Env)); err != nil {
		return nil, err
	}
	load := func(setting, fallback string) error {
		path, err := u.path(setting, cmp.Or(rc[setting], builtin[setting]))
		return cmp.Or(err, rc.loadFile(cmp.Or(path, fallback), u.Env))
	}
	if err := load("userconfig", filepath.Join(u.Home, ".npmrc")); err != nil {
		return nil, err
	}
	prefix, err := u.path("prefix", cmp.Or(rc["prefix"], builtin["prefix"], u.Env["PREFIX"]))
	if err = cmp.Or(err, load("globalconfig", filepath.Join(cmp.Or(prefix, npm.Prefix), "etc", "npmrc"))); err != nil {
		return nil, err
	}
	for key, value := range builtin {
		rc.put(key, value)
	}
	return rc, nil
}

// value returns nothing for a setting that is switched off.
func (rc npmrc) value(key string) string {
	if v := rc[key]; v != "null" && v != "false" && !strings.Contains(v, "${") {
		return v
	}
	return ""
}

// credential reads the keys that start with lead, in npm's order.
func (rc npmrc) credential(lead, prefix string) Credential {
	if token := rc.value(lead + "_authToken"); token != "" {
		return Credential{Prefix: prefix, Bearer: true, Secret: token}
	}
	decode := func(key string) string {
		data, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(rc.value(lead+key), "="))
		return string(data)
	}
	if user, password, ok := strings.Cut(decode("_auth"), ":"); ok && password != "" {
		return Credential{Prefix: prefix, User: user, Secret: password}
	} else if ok {
		return Credential{Prefix: prefix, Secret: user}
	}
	return Credential{Prefix: prefix, User: rc.value(lead + "username"), Secret: decode("_password")}
}
