package registry

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// NPM has the real paths of node and npm. Either may be empty.
type NPM struct{ Node, CLI string }

// folders returns npm's default prefix, and its own package.
func (n NPM) folders(goos string) (prefix, own string) {
	if goos == "windows" {
		return filepath.Dir(n.Node), filepath.Join(filepath.Dir(n.CLI), "node_modules", "npm")
	}
	return filepath.Dir(filepath.Dir(n.Node)), filepath.Dir(filepath.Dir(n.CLI))
}

// ForNPM reads the settings that the line's launcher would have used.
func ForNPM(u User, npm NPM, line *launcher.Line) (*Config, error) {
	rc, err := loadNPM(u, npm, line)
	if err != nil {
		return nil, err
	}
	c := &Config{Sources: Sources{Scopes: map[string]string{}, Settings: map[string]string{}}}
	// With scope set, npm takes even packages of no scope from that one's registry.
	scoped := rc["@"+strings.TrimPrefix(rc["scope"], "@")+":registry"]
	if line.Tool == "bunx" || line.Tool == "pnpm dlx" {
		scoped = ""
	}
	if c.Default, err = c.add(cmp.Or(scoped, line.Registry, rc["registry"])); err != nil {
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
	// A credential that names no registry is for that of the settings, and never for another that a line names.
	if own, _ := new(Config).add(rc["registry"]); own != "" {
		c.addCredential(rc.credential("", prefixOf(own)))
	}
	for name := range strings.FieldsSeq("before min-release-age min-release-age-exclude tag legacy-peer-deps engine-strict replace-registry-host allow-remote") {
		c.set(name, line.Settings[name], rc.list(name))
	}
	c.Proxy.URL, c.Proxy.Except = cmp.Or(rc.value("https-proxy"), rc.value("proxy")), rc.list("noproxy")
	c.caText = strings.ReplaceAll(rc.value("ca"), `\n`, "\n")
	c.trustVariables(u, "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
	return c, c.trust(u, "cafile", rc.value("cafile"))
}

// loadNPM reads each layer that npm reads, bar the project's.
func loadNPM(u User, npm NPM, line *launcher.Line) (npmrc, error) {
	rc, builtin := npmrc{}, npmrc{}
	usual, own := npm.folders(u.OS)
	var err error
	switch line.Tool {
	case "bunx":
		err = rc.loadBun(u)
	case "pnpm dlx":
		err = rc.loadPnpm(u)
	default:
		rc.loadEnv("npm_config_", u.Env)
	}
	if err = cmp.Or(err, builtin.loadFile(filepath.Join(own, "npmrc"), u.Env)); err != nil {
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
	if err = cmp.Or(err, load("globalconfig", filepath.Join(cmp.Or(prefix, usual), "etc", "npmrc"))); err != nil {
		return nil, err
	}
	for key, value := range builtin {
		rc.put(key, value)
	}
	switch line.Tool {
	case "bunx":
		rc.finishBun()
	case "pnpm dlx":
		rc.finishPnpm(line.Packages[0].Name)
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

// list joins the items of key[] with commas, as npm also takes them.
func (rc npmrc) list(key string) string { return strings.ReplaceAll(rc.value(key), "\n", ",") }

// putAge translates another tool's least age of a release to npm's days.
func (rc npmrc) putAge(age string, unit time.Duration, except string) {
	if n, err := strconv.ParseFloat(age, 64); err == nil {
		rc["min-release-age"] = strconv.FormatFloat(n*unit.Seconds()/(24*time.Hour).Seconds(), 'f', -1, 64)
		rc["min-release-age-exclude"] = except
	}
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
	if user, password, ok := strings.Cut(decode("_auth"), ":"); ok {
		return basic(prefix, user, password)
	}
	return Credential{Prefix: prefix, User: rc.value(lead + "username"), Secret: decode("_password")}
}
