package registry

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// loadBun adds Bun's variables, npm's, and the user's bunfig.toml.
func (rc npmrc) loadBun(u User) error {
	for _, key := range []string{"registry", "token"} {
		if value := u.Env["BUN_CONFIG_"+strings.ToUpper(key)]; value != "" {
			rc.put(key, value)
		}
	}
	rc.loadEnv("npm_config_", u.Env)
	for _, dir := range []string{u.Env["XDG_CONFIG_HOME"], u.Home} {
		var file struct {
			Install struct {
				Registry                  any
				Scopes                    map[string]any
				MinimumReleaseAge         *float64
				MinimumReleaseAgeExcludes []string
			}
		}
		if err := readTOML(filepath.Join(dir, ".bunfig.toml"), &file); err != nil {
			return err
		}
		if age := file.Install.MinimumReleaseAge; age != nil && rc["min-release-age"] == "" {
			rc.putAge(fmt.Sprint(*age), time.Second, strings.Join(file.Install.MinimumReleaseAgeExcludes, ","))
		}
		rc.putBun("registry", file.Install.Registry, u.Env)
		for scope, entry := range file.Install.Scopes {
			rc.putBun("@"+strings.TrimPrefix(scope, "@")+":registry", entry, u.Env)
		}
	}
	return nil
}

// finishBun gives the token of Bun's variables to the default registry, once that is known.
func (rc npmrc) finishBun() {
	if rc["token"] != "" && rc["registry"] != "" {
		rc[prefixOf(rc["registry"])+":_authToken"] = rc["token"]
	}
}

// putBun takes a URL, or a table of a URL and its credentials.
func (rc npmrc) putBun(key string, entry any, env map[string]string) {
	table, ok := entry.(map[string]any)
	if !ok {
		table = map[string]any{"url": entry}
	}
	field := func(name string) string {
		s, _ := table[name].(string)
		if strings.HasPrefix(s, "$") {
			return os.Expand(s, func(name string) string { return env[name] })
		}
		return s
	}
	if field("url") == "" {
		return
	}
	rc.put(key, field("url"))
	if lead := prefixOf(field("url")) + ":"; field("token") != "" {
		rc.put(lead+"_authToken", field("token"))
	} else if field("password") != "" {
		rc.put(lead+"_auth", base64.StdEncoding.EncodeToString([]byte(field("username")+":"+field("password"))))
	}
}
