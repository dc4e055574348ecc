//go:build unix

package registry

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// load takes pairs of a file below the home, or a $variable, and its content.
func load(t *testing.T, command string, pairs ...string) (*Config, error) {
	t.Helper()
	u := User{Home: t.TempDir(), Env: map[string]string{}}
	for i := 0; i < len(pairs); i += 2 {
		if name, ok := strings.CutPrefix(pairs[i], "$"); ok {
			u.Env[name] = pairs[i+1]
		} else {
			testbed.WriteFile(t, filepath.Join(u.Home, pairs[i]), pairs[i+1])
		}
	}
	line, err := launcher.Parse(strings.Fields(command))
	testbed.Must(t, err)
	if line.Ecosystem == launcher.Python {
		return ForPython(u, line)
	}
	return ForNPM(u, NPM{Prefix: filepath.Join(u.Home, "node"), Package: filepath.Join(u.Home, "npm")}, line)
}

func TestSettings(t *testing.T) {
	const uv, pip = ".config/uv/uv.toml", ".config/pip/pip.conf"
	for name, c := range map[string]struct {
		command string
		given   []string
		want    string
	}{
		"nothing":        {"npx a", nil, ""},
		"global":         {"npx a", []string{"node/etc/npmrc", "registry=http://g.test"}, "http://g.test/"},
		"user's prefix":  {"npx a", []string{".npmrc", "prefix=~/p", "p/etc/npmrc", "registry=http://p.test"}, "http://p.test/"},
		"distribution's": {"npx a", []string{"npm/npmrc", "globalconfig=~/g", "g", "registry=http://d.test"}, "http://d.test/"},
		"user":           {"npx a", []string{"node/etc/npmrc", "registry=http://g.test", ".npmrc", "\ufeff; note\r\nregistry = http://U.test/x ; why\r\n#registry=http://no.test\r\n"}, "http://u.test/x/"},
		"variable":       {"npx a", []string{".npmrc", "registry=http://u.test", "$NPM_CONFIG_REGISTRY", "http://e.test"}, "http://e.test/"},
		"flag":           {"npx --registry http://f.test a", []string{"$npm_config_registry", "http://e.test"}, "http://f.test/"},
		"tokens by path": {"npx a", []string{"$T", "inner", ".npmrc", "registry=http://r.test/a\n@s:registry=\"http://r.test/a/b\"\n//r.test/:_authToken=outer\n//r.test/a/b/:_authToken=${T}"},
			"http://r.test/a/b/ Bearer inner, http://r.test/a/ Bearer outer"},
		"look-alike":  {"npx a", []string{".npmrc", "registry=http://r.test.other.test\n//r.test:_authToken=x"}, "http://r.test.other.test/"},
		"unset token": {"npx a", []string{".npmrc", "registry=http://r.test\n//r.test/:_authToken=${T}"}, "http://r.test/"},
		"password":    {"npx a", []string{".npmrc", "registry=http://r.test\n//r.test/:username=u\n//r.test/:_password=cA=="}, "http://r.test/ Basic dTpw"},
		"pnpm":        {"pnpm dlx a", []string{".config/pnpm/rc", "registry=http://p.test"}, "http://p.test/"},
		"bun": {"bunx a", []string{"$T", "t", ".bunfig.toml", "[install]\nregistry='http://b.test'\n[install.scopes]\ns={url='http://s.test',token='$T'}"},
			"http://s.test/ Bearer t, http://b.test/"},
		"uv": {"uvx --index http://l.test a", []string{"$UV_INDEX", "my-x=http://e.test", "$UV_INDEX_MY_X_USERNAME", "u", "$UV_INDEX_MY_X_PASSWORD", "p", uv,
			"index-url='http://u:p@d.test'\n[[index]]\nurl='http://f.test'\n[[index]]\nurl='http://no.test'\nexplicit=true"},
			"http://l.test/, http://e.test/ Basic dTpw, http://f.test/, http://d.test/ Basic dTpw"},
		"uv ignores pip": {"uvx a", []string{"$UV_NO_CONFIG", "1", uv, "index-url='http://no.test'", "$PIP_INDEX_URL", "http://no.test"}, ""},
		"netrc":          {"uvx -i http://d.test:81 a", []string{".netrc", "machine o.test login x password y\nmachine d.test\n login u\n password p\ndefault login x password y"}, "http://d.test:81/ Basic dTpw"},
		"pip": {"pipx run a", []string{pip, "[global]\nindex-url = http://no.test\nextra_index_url =\n  http://a.test\n  http://b.test\n[install]\nindex-url: http://i.test"},
			"http://a.test/, http://b.test/, http://i.test/"},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := load(t, c.command, c.given...)
			testbed.Must(t, err)
			var got []string
			for _, address := range config.URLs() {
				if i := config.CredentialFor(address); i >= 0 {
					address += " " + config.Credentials[i].Header()
				}
				got = append(got, address)
			}
			if strings.Join(got, ", ") != c.want {
				t.Fatalf("\n got %s\nwant %s", strings.Join(got, ", "), c.want)
			}
		})
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for want, given := range map[string][]string{
		"relative path .npmrc": {"npx a", "$npm_config_userconfig", ".npmrc"},
		"relative path uv":     {"uvx a", "$UV_CONFIG_FILE", "uv.toml"},
		"not a plain http":     {"npx a", ".npmrc", "registry=ftp://u:hunter2@r.test"},
		"uv.toml: toml":        {"uvx a", ".config/uv/uv.toml", "index-url = "},
		"sets no-index":        {"pipx run a", "$PIP_NO_INDEX", "1"},
	} {
		_, err := load(t, given[0], given[1:]...)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%v: got %v, want %q", given, err, want)
		}
	}
}

func TestRootsLeaveKeysOut(t *testing.T) {
	block := func(kind, data string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(data)}))
	}
	root := func() string {
		data, err := os.ReadFile(testbed.NewCA(t).File)
		testbed.Must(t, err)
		return string(data)
	}
	inline, inFile := root(), root()
	config, err := load(t, "npx a", ".npmrc", fmt.Sprintf("ca[]=%q\ncafile=~/ca.pem", inline), "ca.pem", block("PRIVATE KEY", "key")+block("CERTIFICATE", "broken")+inFile+inline)
	testbed.Must(t, err)
	if roots, err := config.Roots(); string(roots) != inline+inFile {
		t.Fatalf("%s, %v", roots, err)
	}
}
