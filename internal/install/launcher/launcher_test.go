package launcher

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/fault"
)

func summary(l *Line) string {
	var specs []string
	for _, p := range l.Packages {
		specs = append(specs, p.Spec(l.Ecosystem))
	}
	s := fmt.Sprintf("%s: %s %s", strings.Join(specs, " "), l.Command, l.Args)
	if !l.Guess {
		s += " chosen"
	}
	return strings.Join(strings.Fields(fmt.Sprint(s, " ", l.Registry, " ", strings.Trim(fmt.Sprint(l.Indexes), "[]"), " ", l.Python)), " ")
}

var understood = map[string]string{
	"npx github:a/b x":                                        "git+https://github.com/a/b.git: b [x]",
	"npx a/b#v1.0":                                            "git+https://github.com/a/b.git#v1.0: b []",
	"npx https://github.com/a/b":                              "git+https://github.com/a/b: b []",
	"npx @real/name@gitlab:a/b#m::path:/p/q":                  "git+https://gitlab.com/a/b.git#m::p/q: b []",
	"npx -p git+https://u:pw@H.test/a.git#dev c":              "git+https://h.test/a.git#dev: c [] chosen",
	"npx https://u:pw@h.test/a.tgz?token=pw":                  "https://h.test/a.tgz?9b936b60fee3: a.tgz []",
	"uvx git+https://t@h.test/o/a@v1":                         "git+https://h.test/o/a#v1: a []",
	"uvx --from a[x]@git+https://h.test/a#subdirectory=s/t a": "git+https://h.test/a::s/t[x]: a [] chosen",
	"uvx --from https://h.test/a-1-py3-none-any.whl a":        "https://h.test/a-1-py3-none-any.whl: a [] chosen",
	"npx -y @acme/server .":                                   "@acme/server: server [.]",
	"/opt/n/bin/npx --yes pkg@latest":                         "pkg: pkg []",
	`C:\node\npx.cmd pkg@^1.2 -y --package x`:                 "pkg@^1.2: pkg [-y --package x]",
	"npx -y -- @acme/server@next -- a":                        "@acme/server@next: server [-- a]",
	"npx -p a@1 --package=b tool x":                           "a@1 b: tool [x] chosen",
	"npx --registry http://r.test --yes=true a":               "a: a [] http://r.test",
	"npm exec --yes -- pkg --port 1":                          "pkg: pkg [--port 1]",
	"npm -y x pkg a --silent b -- --c":                        "pkg: pkg [a b --c]",
	"npm --loglevel error exec --package=a -- b":              "a: b [] chosen",
	"bunx --bun -p @a/cli ng new":                             "@a/cli: ng [new] chosen",
	"bun x pkg@3.1.0":                                         "pkg@3.1.0: pkg []",
	"pnpm --package=a --package b dlx c d":                    "a b: c [d] chosen",
	"pnpm dlx -s pkg":                                         "pkg: pkg []",
	"pnpx pkg":                                                "pkg: pkg []",
	"uvx mcp-server-git --repository .":                       "mcp-server-git: mcp-server-git [--repository .]",
	"uvx pkg@1.2":                                             "pkg==1.2: pkg []",
	"uvx a.b-c@latest":                                        "a.b-c: a.b-c []",
	"uvx pkg[a,b]@1.2":                                        "pkg[a,b]==1.2: pkg []",
	"uvx -p3.12 --from pkg[cli]>=1,<2 tool":                   "pkg[cli]>=1,<2: tool [] chosen 3.12",
	"uvx --with a[x,y],b>=1,<2 -w c pkg":                      "pkg a[x,y] b>=1,<2 c: pkg []",
	"uv -q tool run --python=3.11 -- pkg -q":                  "pkg: pkg [-q] 3.11",
	"uvx -i http://i.test --index http://x a":                 "a: a [] http://i.test {http://x false}",
	"uvx --with a,,b, python-x":                               "python-x a b: python-x []",
	"uvx --from a python s.py":                                "a: python [s.py] chosen",
	"pipx run --spec pkg==1 tool --x":                         "pkg==1: tool [--x] chosen",
	"pipx run --no-cache pkg[x]==1 a":                         "pkg[x]==1: pkg [a]",
}

func TestUnderstood(t *testing.T) {
	for line, want := range understood {
		l, err := Parse(strings.Fields(line))
		if err != nil || l == nil {
			t.Errorf("%s: %v, %v", line, l, err)
		} else if got := summary(l); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

var refused = map[string]string{
	"npx git+ssh://u:hunter2@h.test/a":           "ssh://h.test/a is a git source",
	"npx git@h.test:a/b.git":                     "git+https://HOST",
	"npx github:a/b#semver:^1":                   "not a source",
	"npx github:a/b#--upload-pack=x":             "not a source",
	"npx github:a/b#v1::path:../x":               "not a source",
	"npx git+file:///a":                          "git source",
	"npx a/b/c":                                  "local path",
	"uvx --from https://h.test/a.py a":           "not a source",
	"uvx --from https://h.test/a%2F..%2Fb.whl a": "not a source",
	"npx":                                   "nothing to run",
	"npx -y":                                "nothing to run",
	"npx -p":                                "-p needs a value",
	"npx -c ls":                             "option -c",
	"npx --no-install a":                    "option --no-install",
	"npx --yes=false a":                     "option --yes",
	"npx --node-options=--inspect a":        "option --node-options",
	"npx a@git+ssh://h/x":                   "git source",
	"npx ./server":                          "local path",
	"npx a.tgz":                             "local path",
	"npx a@b.tgz":                           "local path",
	"npx a@..":                              "not a package's name",
	"npx a@npm:b":                           "alias",
	"npx @/a":                               "not a package's name",
	"npx -- --registry=x":                   "not a package's name",
	"npx -p a ../../b":                      "not the name of a package's executable",
	"npm exec pkg --port 1":                 "put -- before",
	"npm --prefix /x exec pkg":              "option --prefix",
	"pnpm -c dlx pkg":                       "option -c",
	"pnpm dlx --allow-build=a pkg":          "option --allow-build",
	"uvx --from . a":                        "local path",
	"uvx --from a@sub a":                    "not a package's name",
	"uvx --from a --from b a":               "more than one",
	"uvx --with ./x a":                      "local path",
	"uvx --env-file .env a":                 "option --env-file",
	"uvx a-1-py3-none-any.whl":              "local path",
	"uv --directory /x tool run a":          "option --directory",
	"pipx run script.py":                    "local path",
	"pipx run --pip-args=--no-deps a":       "option --pip-args",
	"pipx run --spec a;os_name=='posix' a":  "not a package's name",
	"npx " + strings.Repeat("a", maxSpec+1): "longer than 512 bytes",
	"uvx --with mcp python s.py":            "names an interpreter",
	"uvx Python3.12":                        "names an interpreter",
	"uvx --from pypy@3.10 pip":              "names an interpreter",
}

func TestRefused(t *testing.T) {
	for line, want := range refused {
		l, err := Parse(strings.Fields(line))
		if err == nil {
			t.Errorf("%s: accepted as %v", line, l)
		} else if e := fault.From(err); !strings.Contains(e.Error(), want) || e.Exit != fault.ExitUsage || e.Remedy == "" {
			t.Errorf("%s: %v, want %q", line, err, want)
		}
	}
}

func TestOtherCommandsAreLeftAlone(t *testing.T) {
	for _, line := range []string{"", "node npx", "npm", "npm run exec", "npm --version", "bun x.ts", "uv run x", "uv tool list", "pipx list", "pnpm -s start"} {
		if l, err := Parse(strings.Fields(line)); l != nil || err != nil {
			t.Errorf("%q: %v, %v", line, l, err)
		}
	}
}

// What is accepted goes into an installer's files and into paths, so it must
// be a plain name that reads back the same.
func FuzzParse(f *testing.F) {
	for _, lines := range []map[string]string{understood, refused} {
		for line := range lines {
			f.Add(strings.ReplaceAll(line, " ", "\x00"))
		}
	}
	f.Fuzz(func(t *testing.T, joined string) {
		argv := strings.Split(joined, "\x00")
		l, err := Parse(argv)
		if l == nil {
			if err == nil && slices.Contains([]string{"npx", "bunx", "uvx"}, argv[0]) {
				t.Fatal("a launcher would be executed as it stands")
			}
			return
		}
		if l.Command == "" || strings.ContainsAny(l.Command, `/\`) || l.Command[0] == '.' {
			t.Fatalf("command %q", l.Command)
		}
		for _, p := range l.Packages {
			spec := p.Spec(l.Ecosystem)
			if s := p.Source; s.URL != "" {
				if !strings.Contains(p.Name, "://") || strings.HasPrefix(s.Ref, "-") || strings.Contains(s.Folder, "..") || !strings.HasPrefix(s.URL, "http") {
					t.Fatalf("source %+v", p)
				}
				continue
			}
			if strings.ContainsAny(spec, ":\\\n\r#;$") || strings.IndexAny(spec, "-./") == 0 || strings.Contains(spec, "/.") {
				t.Fatalf("spec %q", spec)
			}
			if again, err := parsePackage(l.Ecosystem, spec); again != p && len(spec) <= maxSpec {
				t.Fatalf("%q reads back as %v, %v", spec, again, err)
			}
		}
	})
}

func TestExactVersions(t *testing.T) {
	for line, want := range map[string]bool{
		"npx a": false, "npx a@latest": false, "npx a@next": false, "npx a@1.2": false, "npx a@^1.2.3": false, "npx a@1.2.x": false,
		"npx a@1.2.3": true, "npx a@1.2.3-rc.1": true, "npx a/b#main": false, "npx a/b#" + strings.Repeat("0f", 20): true,
		"npx https://h.test/a.tgz": true, "uvx a@1.2": true, "uvx a==1.*": false, "uvx a>=1": false, "uvx a": false,
	} {
		if l, err := Parse(strings.Fields(line)); err != nil || l.Packages[0].Exact(l.Ecosystem) != want {
			t.Errorf("%s: %v, want %t", line, err, want)
		}
	}
}
