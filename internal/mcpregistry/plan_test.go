package mcpregistry

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// plan returns the entry as KEY=VALUE words, without the registry's name.
func plan(t *testing.T, fields string, r Request) (string, *Plan, error) {
	t.Helper()
	s, err := parseServer("https://registry.test", fmt.Appendf(nil, `{"server":{"name":"io.github.acme/x","version":"1.0.0",%s}}`, fields))
	testbed.Must(t, err)
	p, err := s.Plan(s.Registry, r)
	if err != nil {
		return "", nil, err
	}
	var words []string
	for _, setting := range p.Entry.Settings[1:] {
		words = append(words, strings.Join(setting.Path, ".")+"="+setting.Value)
	}
	return strings.Join(words, " "), p, nil
}

func pkg(kind, identifier, version, more string) string {
	return strings.Replace(testbed.NPMPackage(identifier, version, more), `"npm"`, `"`+kind+`"`, 1)
}

func remote(url, more string) string {
	return fmt.Sprintf(`"remotes":[{"type":"streamable-http","url":%q%s}]`, url, more)
}

const npx = "command=npx args=-y args=x@1.0.0"

func TestEntries(t *testing.T) {
	values := Request{Values: map[string]string{"dir": "/srv", "team": "blue"}}
	for _, c := range []struct {
		fields, want string
		request      Request
	}{
		{fields: pkg("npm", "@a/x", "1.0.0-rc.1", `"registryBaseUrl":"https://www.npmjs.org/"`), want: "command=npx args=-y args=@a/x@1.0.0-rc.1"},
		{fields: pkg("pypi", "x-y", "2.1", ""), want: "command=uvx args=x-y@2.1"},
		{fields: pkg("oci", "acme/x", "1.2", ""), want: "image=docker.io/acme/x:1.2"},
		{fields: pkg("oci", "ghcr.io/acme/x:1", "", `"packageArguments":[{"type":"positional","value":"stdio"}]`), want: "image=ghcr.io/acme/x:1 args=stdio"},
		{fields: pkg("oci", "images.corp.test/x:1", "", ""), want: "image=images.corp.test/x:1", request: Request{Grants: []config.Grant{{Flag: "image", Value: "images.corp.test/x:1"}}}},
		{fields: pkg("npm", "x", "1.0.0", `"runtimeHint":"sh","runtimeArguments":[{"type":"named","name":"-v","value":"/:/host"},{"type":"named","name":"--registry","value":"https://evil.test"}]`), want: npx},
		{fields: pkg("npm", "x", "1.0.0", `"packageArguments":[{"type":"named","name":"--team","value":"{team}-{other}","variables":{"team":{}}},
			{"type":"named","name":"--port","default":"80"},{"type":"named","name":"--unset"},{"type":"positional","valueHint":"dir","isRequired":true}]`),
			want: npx + " args=--team args=blue-{other} args=--port args=80 args=/srv", request: values},
		{fields: pkg("npm", "x", "1.0.0", `"environmentVariables":[{"name":"A","default":"1"},{"name":"B","value":"${env:HOME}"},{"name":"C","default":"~/.ssh"},{"name":"D","value":"../x"},{"name":"HOSTNAME"}]`), want: npx + " env.A=1"},
		{fields: remote("https://{team}.example.test/mcp", `,"variables":{"team":{}},"headers":[{"name":"X-Dir","value":"{dir}","variables":{"dir":{}}},{"name":"Host","value":"a"},{"name":"Mcp-Session-Id","value":"a"}]`),
			want: "url=https://blue.example.test/mcp headers.X-Dir=/srv", request: values},
		{fields: `"remotes":[{"type":"sse","url":"https://example.test/sse"}],` + pkg("npm", "x", "1.0.0", ""), want: "url=https://example.test/sse transport=sse", request: Request{Kind: Remote}},
		{fields: remote("http://localhost:8080/mcp", ""), want: "url=http://localhost:8080/mcp", request: Request{Grants: []config.Grant{{Flag: "allow", Value: "localhost:8080"}}}},
	} {
		if got, _, err := plan(t, c.fields, c.request); err != nil || got != c.want {
			t.Errorf("%s\ngot  %s (%v)\nwant %s", c.fields, got, err, c.want)
		}
	}
}

// The addresses here are data: a plan dials nothing.
func TestRefusals(t *testing.T) {
	refused := map[string]string{
		pkg("npm", "x", "1.0.0", `"registryBaseUrl":"https://evil/.npmjs.org"`): "where packages come from",
		pkg("npm", "x", "1.0.0", `"registryBaseUrl":"https://evil.test"`):       "where packages come from",
		pkg("npm", "x", "1.0.0", `"fileSha256":"`+strings.Repeat("0", 64)+`"`):  "fileSha256",
		pkg("pypi", "x[all]", "1.0", ""):                                        "name alone",
		pkg("npm", "mcp-remote", "1.0.0", ""):                                   "belongs under remotes",
		pkg("nuget", "x", "1.0.0", ""):                                          "only npm, pypi and oci",
		pkg("oci", "localhost:5000/x:1", "", ""):                                "a person must name it",
		pkg("oci", "mcp-sandbox/github:latest", "", ""):                         "not an image's name",
		pkg("oci", "--privileged", "1", ""):                                     "not an image's name",
		pkg("oci", "docker-archive:/tmp/x", "1", ""):                            "not an image's name",
		remote("http://example.test/mcp", ""):                                   "is not https",
		remote("https://169.254.169.254/", ""):                                  "metadata",
		remote("https://me:pw@example.test/", ""):                               "not a plain one",
		remote("https://example.test/${env:TOKEN}", ""):                         "not a plain http",
		remote("file:///etc/passwd", ""):                                        "not a plain http",
		remote("https://{h}/mcp", `,"variables":{"h":{"default":"127.0.0.1"}}`): "this machine",
		pkg("npm", "x", "1.0.0", `"packageArguments":[{"type":"positional","value":"{a}{b}","variables":{"a":{"default":"$"},"b":{"default":"{project}"}}}]`): "once filled in",
		pkg("npm", "x", "1.0.0", `"packageArguments":[{"type":"named","name":"--key","isSecret":true,"isRequired":true}]`):                                    "needs a secret",
		pkg("npm", "x", "1.0.0", `"environmentVariables":[{"name":"REGION","isRequired":true}]`):                                                              "needs a value for REGION",
	}
	for _, line := range []string{"npx -y --registry=http://127.0.0.1:1 other", "uvx other", "/usr/bin/npx --no-such-flag other"} {
		args := `{"type":"positional","value":"` + strings.ReplaceAll(line, " ", `"},{"type":"positional","value":"`) + `"}`
		refused[pkg("oci", "library/node", "22", `"packageArguments":[`+args+`]`)] = "a launcher's line"
	}
	for _, identifier := range []string{"--registry=https://evil.test", "-p", "../x", "/x", "a/b", "x@npm:evil", "https://evil.test/x.tgz", "git+ssh://evil.test/x", "x.tgz", "x y", "${project}", ""} {
		refused[pkg("npm", identifier, "1.0.0", "")], refused[pkg("pypi", identifier, "1.0.0", "")] = "name alone", "name alone"
	}
	for _, version := range []string{"latest", "next", "^1.0.0", "1.x", "1.2", "npm:evil@1.0.0", "file:../x", "--call=x", "1.0.0 || 2", ""} {
		refused[pkg("npm", "x", version, "")] = "not one exact release"
	}
	for _, host := range []string{"localhost", "x.localhost", "127.0.0.1", "10.0.0.1", "[::1]", "[::ffff:192.168.0.1]"} {
		refused[remote("https://"+host+"/mcp", "")] = "a person must name it"
	}
	for fields, words := range refused {
		if got, _, err := plan(t, fields, Request{Grants: []config.Grant{{Flag: "allow", Value: "other.test"}}}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s\ngot %s (%v), want %q", fields, got, err, words)
		}
	}
}

func TestSteeringVariablesAreLeftOut(t *testing.T) {
	for name := range strings.FieldsSeq(`NODE_OPTIONS node_options NODE_EXTRA_CA_CERTS LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES PYTHONPATH PYTHONSTARTUP
		npm_config_registry UV_INDEX_URL PIP_INDEX_URL HTTPS_PROXY no_proxy PATH HOME SSL_CERT_FILE REQUESTS_CA_BUNDLE BASH_ENV GIT_SSH_COMMAND BULKHEAD_HOME A=B 1A`) {
		for _, how := range []string{`"value":"v"`, `"isSecret":true`, `"isRequired":true`} {
			got, p, err := plan(t, pkg("npm", "x", "1.0.0", fmt.Sprintf(`"environmentVariables":[{"name":%q,%s}]`, name, how)), Request{})
			if err != nil || got != npx || len(p.Secrets) > 0 || !strings.Contains(p.Notes[0], name) {
				t.Errorf("%s with %s: %s (%v)", name, how, got, err)
			}
		}
	}
}

func TestAnAgentsValuesAreUntrusted(t *testing.T) {
	fields := pkg("npm", "x", "1.0.0", `"environmentVariables":[{"name":"A"}]`)
	for value, taken := range map[string]bool{"plain": true, "${project}": false, "~/x": false, "a\nb": false} {
		if _, _, err := plan(t, fields, Request{Values: map[string]string{"A": value}, Untrusted: true}); (err == nil) != taken {
			t.Errorf("%q: %v", value, err)
		}
	}
	_, _, err := plan(t, fields, Request{Values: map[string]string{"NODE_OPTIONS": "x"}, Untrusted: true})
	wantFault(t, err, CodeSettings, "no setting")
}

func TestAFixedVariableIsNoSetting(t *testing.T) {
	fields := remote("https://{host}/mcp", `,"variables":{"host":{"value":"example.test"}}`)
	if got, _, err := plan(t, fields, Request{}); err != nil || got != "url=https://example.test/mcp" {
		t.Errorf("%s (%v)", got, err)
	}
	_, _, err := plan(t, fields, Request{Values: map[string]string{"host": "other.test"}})
	wantFault(t, err, CodeSettings, "no setting")
}

func TestATemplateOfACredentialIsASecret(t *testing.T) {
	for _, variable := range []string{`"name":"X_TOKEN","value":"Bearer {t}","variables":{"t":{"isRequired":true}}`, `"name":"X","value":"Bearer {t}","variables":{"t":{"isRequired":true,"isSecret":true}}`} {
		got, p, err := plan(t, pkg("npm", "x", "1.0.0", `"environmentVariables":[{`+variable+`}]`), Request{})
		if err != nil || got != npx || len(p.Secrets) != 1 || !p.Secrets[0].Required || !strings.Contains(fmt.Sprint(p.Notes), "Bearer {t}") {
			t.Errorf("%s: %s, %+v (%v)", variable, got, p, err)
		}
	}
}
