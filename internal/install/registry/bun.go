package registry

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// loadBun adds the registries of the user's bunfig.toml.
func (rc npmrc) loadBun(u User) error {
	for _, dir := range []string{u.Env["XDG_CONFIG_HOME"], u.Home} {
		var file struct {
			Install struct {
				Registry any
				Scopes   map[string]any
			}
		}
		if err := readTOML(filepath.Join(dir, ".bunfig.toml"), &file); err != nil {
			return err
		}
		rc.putBun("registry", file.Install.Registry, u.Env)
		for scope, entry := range file.Install.Scopes {
			rc.putBun("@"+strings.TrimPrefix(scope, "@")+":registry", entry, u.Env)
		}
	}
	return nil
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

func readTOML(path string, into any) error {
	content, err := read(path)
	if err != nil || content == "" {
		return err
	}
	if err := toml.Unmarshal([]byte(content), into); err != nil {
		return bad("can't read %s: %w", path, err).Fix("mend that file: it may say where packages come from")
	}
	return nil
}
