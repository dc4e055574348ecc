//go:build unix

package registry

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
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
			u.Env[name] = strings.ReplaceAll(pairs[i+1], "~", u.Home)
		} else {
			testbed.WriteFile(t, filepath.Join(u.Home, pairs[i]), pairs[i+1])
		}
	}
	u.OS = u.Env["GOOS"]
	line, err := launcher.Parse(strings.Fields(command))
	testbed.Must(t, err)
	if line.Ecosystem == launcher.Python {
		return ForPython(u, line)
	}
	return ForNPM(u, NPM{Node: filepath.Join(u.Home, "node/bin/node"), CLI: filepath.Join(u.Home, "npm/bin/npm")}, line)
}

const uv, pip, pnpm = ".config/uv/uv.toml", ".config/pip/pip.conf", ".config/pnpm/config.yaml"

func TestSettings(t *testing.T) {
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
		"look-alike":        {"npx a", []string{".npmrc", "registry=http://r.test.other.test\n//r.test:_authToken=x"}, "http://r.test.other.test/"},
		"unset token":       {"npx a", []string{".npmrc", "registry=http://r.test\n//r.test/:_authToken=${T}"}, "http://r.test/"},
		"password":          {"npx a", []string{".npmrc", "registry=http://r.test\n//r.test/:username=u\n//r.test/:_password=cA=="}, "http://r.test/ Basic dTpw"},
		"pnpm":              {"pnpm dlx a", []string{".config/pnpm/rc", "registry=http://p.test"}, "http://p.test/"},
		"pnpm on macOS":     {"pnpm dlx a", []string{"$GOOS", "darwin", "Library/Preferences/pnpm/auth.ini", "registry=http://p.test\n//p.test/:_authToken=t"}, "http://p.test/ Bearer t"},
		"pnpm's variable":   {"pnpm dlx a", []string{"$pnpm_config_registry", "http://p.test", "$npm_config_registry", "http://no.test"}, "http://p.test/"},
		"pnpm's scopes":     {"pnpm dlx a", []string{pnpm, "registries: {default: 'http://p.test', '@s': 'http://s.test'}"}, "http://s.test/, http://p.test/"},
		"pnpm's registries": {"pnpm dlx a", []string{pnpm, "registries: {'http://p.test': {scopes: ['@', '@s']}}"}, "http://p.test/, http://p.test/"},
		"pnpm's tokens": {"pnpm dlx @s/a", []string{"$pnpm_config__auth", `{"http://e.test":{"@e":{"authToken":"e"}}}`, pnpm, "_auth: {'http://p.test': {'@': {authToken: all}, '@s': {authToken: own}}}"},
			"http://e.test/ Bearer e, http://p.test/ Bearer own, http://p.test/ Bearer own"},
		"npx ignores pnpm":           {"npx a", []string{"$pnpm_config_registry", "http://no.test", pnpm, "registry: http://no.test"}, ""},
		"bun's variables":            {"bunx a", []string{"$BUN_CONFIG_REGISTRY", "http://b.test", "$BUN_CONFIG_TOKEN", "t", ".npmrc", "registry=http://no.test"}, "http://b.test/ Bearer t"},
		"npm on Windows":             {"npx a", []string{"$GOOS", "windows", "$APPDATA", "~/r", "npm/bin/node_modules/npm/npmrc", "prefix=${APPDATA}/npm", "r/npm/etc/npmrc", "registry=http://w.test"}, "http://w.test/"},
		"old line ends, own port":    {"npx a", []string{".npmrc", "registry=https://r.test:443\r//r.test/:_authToken=t\r"}, "https://r.test/ Bearer t"},
		"a reference in a variable":  {"npx a", []string{"$H", "e.test", "$npm_config_registry", "http://${H}"}, "http://e.test/"},
		"own scope":                  {"npx a", []string{".npmrc", "scope=s\n@s:registry=http://s.test"}, "http://s.test/, http://s.test/"},
		"pnpm has no own scope":      {"pnpm dlx a", []string{".npmrc", "registry=http://r.test\nscope=s\n@s:registry=http://s.test"}, "http://s.test/, http://r.test/"},
		"bun's token, own port":      {"bunx a", []string{"$BUN_CONFIG_REGISTRY", "https://B.test:443", "$BUN_CONFIG_TOKEN", "t"}, "https://b.test/ Bearer t"},
		"bare token":                 {"npx a", []string{".npmrc", "registry=http://r.test\n_authToken=t"}, "http://r.test/ Bearer t"},
		"bare token, other registry": {"npx --registry http://f.test a", []string{".npmrc", "registry=http://r.test\n_authToken=t"}, "http://f.test/"},
		"bun": {"bunx a", []string{"$T", "t", ".bunfig.toml", "[install]\nregistry='http://b.test'\n[install.scopes]\ns={url='http://s.test',token='$T'}"},
			"http://s.test/ Bearer t, http://b.test/"},
		"uv": {"uvx --extra-index-url http://l.test a", []string{"$UV_INDEX", "my-x=http://e.test", "$UV_INDEX_MY_X_USERNAME", "u", "$UV_INDEX_MY_X_PASSWORD", "p", uv,
			"index-url='http://u:p@d.test'\n[[index]]\nurl='http://f.test'\n[[index]]\nurl='http://no.test'\nexplicit=true"},
			"http://e.test/ Basic dTpw, http://f.test/, http://l.test/, http://d.test/ Basic dTpw"},
		"uv's flag replaces its variable": {"uvx --index x=http://l.test a", []string{"$UV_INDEX", "http://no.test", "$UV_INDEX_X_USERNAME", "u", uv, "[[index]]\nname='x'\nurl='http://no.test'"},
			"http://l.test/ Basic dTo=, "},
		"uv's one system file": {"uvx a", []string{"$XDG_CONFIG_DIRS", "~/0:~/1:~/2", "1/uv/uv.toml", "index-url='http://d.test'", "2/uv/uv.toml", "extra-index-url=['http://no.test']"}, "http://d.test/"},
		"uv's no system file":  {"uvx a", []string{"$XDG_CONFIG_DIRS", "~/1", "1/uv/uv.toml", "index-url='http://no.test'", "$UV_NO_SYSTEM_CONFIG", "1"}, ""},
		"uv on Windows": {"uvx a", []string{"$GOOS", "windows", "$APPDATA", "~/r", "$ProgramData", "~/p", "r/uv/uv.toml", "index-url='http://d.test'", "p/uv/uv.toml", "extra-index-url=['http://e.test']"},
			"http://e.test/, http://d.test/"},
		"pip on Windows":   {"pipx run a", []string{"$GOOS", "windows", "$APPDATA", "~/r", "r/pip/pip.ini", "[global]\nindex-url=http://d.test"}, "http://d.test/"},
		"pip's named file": {"pipx run a", []string{"$PIP_CONFIG_FILE", "~/f", "f", "[global]\nindex-url=http://d.test", pip, "[global]\nextra-index-url=http://no.test"}, "http://d.test/"},
		"netrc's comments and quotes": {"uvx -i http://u@d.test a", []string{".netrc", "machine d.test login u password \"#p \\\"q\" # password old\n# machine d.test login x password y"},
			"http://d.test/ Basic dTojcCAicQ=="},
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

func TestSettingsThatChooseVersions(t *testing.T) {
	for want, given := range map[string][]string{
		"map[allow-remote:none engine-strict:true min-release-age:7 min-release-age-exclude:@a/*,b]": {
			"npx a", ".npmrc", "engine-strict\nallow-remote=none\nmin-release-age=7\nmin-release-age-exclude[]=@a/*\nmin-release-age-exclude[]=b"},
		"map[min-release-age:0.5 min-release-age-exclude:b]": {"pnpm dlx a", pnpm, "minimumReleaseAge: 720\nminimumReleaseAgeExclude: [b]"},
		"map[min-release-age:1]":                             {"pnpm dlx a", ".npmrc", "minimum-release-age=1440"},
		"map[min-release-age:3 min-release-age-exclude:b]":   {"bunx a", ".bunfig.toml", "[install]\nminimumReleaseAge=259200\nminimumReleaseAgeExcludes=['b']"},
	} {
		config, err := load(t, given[0], given[1:]...)
		if err != nil || fmt.Sprint(config.Settings) != want {
			t.Errorf("%v: %v, %v", given, config, err)
		}
	}
}

func TestAPythonIsFetchedOnlyFromWhereTheUserSays(t *testing.T) {
	for setting, want := range map[string]Pythons{
		"$UV_ASTRAL_MIRROR_URL=http://m.test/":              {Mirror: "http://m.test/github/python-build-standalone/releases/download"},
		"$UV_PYTHON_DOWNLOADS_JSON_URL=http://m.test/l":     {List: "http://m.test/l"},
		"$UV_PYTHON_DOWNLOADS_JSON_URL=http://u:p@m.test/l": {Off: true},
	} {
		config, err := load(t, "uvx a", strings.SplitN(setting, "=", 2)...)
		if err != nil || config.Pythons != want {
			t.Errorf("%s: %+v, %v", setting, config, err)
		}
	}
}

type answers func(*http.Request) int

func (a answers) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: a(req), Body: http.NoBody}, nil
}

func TestAnIndexThatRefusesKeepsTheNameFromTheNext(t *testing.T) {
	line, _ := launcher.Parse([]string{"uvx", "secret-plan"})
	for status, shown := range map[int]bool{404: true, 401: false, 403: false, 503: false} {
		var asked string
		p := Prober{Config: &Config{Sources: Sources{Indexes: []string{"http://own.test/"}, Default: "http://public.test/"}}, Transport: answers(func(req *http.Request) int {
			asked += req.URL.String() + " "
			return status
		})}
		if _, err := p.FileHosts(t.Context(), line); err != nil || strings.Contains(asked, "public.test/secret-plan") != shown {
			t.Errorf("%d: %s, %v", status, asked, err)
		}
	}
}

type handled func(*http.Request, http.ResponseWriter)

func (h handled) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(req, w)
	return w.Result(), nil
}

func TestARegistryThatSpellsOutItsPortStillLeadsToItsStore(t *testing.T) {
	const command = "uvx -i https://u:p@own.test:443 a"
	config, err := load(t, command)
	testbed.Must(t, err)
	line, _ := launcher.Parse(strings.Fields(command))
	p := Prober{Config: config, Transport: handled(func(req *http.Request, w http.ResponseWriter) {
		switch signed := req.Header.Get("Authorization") != ""; {
		case signed == (req.URL.Host == "store.test"):
			t.Errorf("%s: signed is %t", req.URL, signed)
		case req.URL.Path == "/a.whl":
			http.Redirect(w, req, "https://store.test/blob", http.StatusFound)
		default:
			fmt.Fprint(w, `<a href="https://own.test:443/a.whl">`)
		}
	})}
	if hosts, err := p.FileHosts(t.Context(), line); err != nil || !strings.Contains(fmt.Sprint(hosts), "store.test") {
		t.Errorf("%v, %v", hosts, err)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for want, given := range map[string][]string{
		"relative path .npmrc":    {"npx a", "$npm_config_userconfig", ".npmrc"},
		"relative path uv":        {"uvx a", "$UV_CONFIG_FILE", "uv.toml"},
		"not a plain http":        {"npx a", ".npmrc", "registry=ftp://u:hunter2@r.test"},
		"uv.toml: toml":           {"uvx a", ".config/uv/uv.toml", "index-url = "},
		"a flat index":            {"uvx a", uv, "[[index]]\nurl='http://f.test'\nformat='flat'"},
		"not a map of registries": {"pnpm dlx a", "$pnpm_config__auth", "hunter2"},
		"config.yaml: it is not":  {"pnpm dlx a", pnpm, "_auth: hunter2"},
		"sets no-index":           {"pipx run a", "$PIP_NO_INDEX", "1"},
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
