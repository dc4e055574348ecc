package install

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/install/registry"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

const (
	venvFolder = "venv"
	lockFile   = "requirements.txt"
)

// uv installs for uvx and pipx run alike.
type uv struct{ *request }

func (u uv) bin() string {
	if runtime.GOOS == "windows" && u.in == nil {
		return filepath.Join(venvFolder, "Scripts")
	}
	return filepath.Join(venvFolder, "bin")
}

func (u uv) runtime(rec *record) (program.Program, error) {
	return u.caller.Resolve([]string{rec.Python})
}

func (u uv) settings() (*registry.Config, error) { return registry.ForPython(u.user, u.line) }

// step runs uv, with the interpreter in view and no settings but these.
func (u uv) step(j *job, args ...string) (step, error) {
	tool, err := u.tool("uv")
	if err != nil {
		return step{}, err
	}
	python := j.python.program
	if u.in != nil {
		tool = toolIn(u.in.base, j.python.UV)
	}
	tool.Runtime = slices.Concat(tool.Runtime, python.Runtime)
	return step{name: "uv " + strings.Join(args[:2], " "), program: tool, args: args, env: map[string]string{
		"UV_PYTHON": python.Path, "UV_PYTHON_DOWNLOADS": "never", "UV_NO_CONFIG": "1",
		"UV_CACHE_DIR": j.scratch, "UV_LINK_MODE": "copy", "UV_NO_PROGRESS": "1", "UV_NO_WRAP": "1",
	}}, nil
}

func (u uv) defaultRegistry(ctx context.Context, j *job) (string, error) {
	if u.in != nil && j.python.UV == "" {
		return j.python.Index, nil
	}
	empty, err := j.give("empty.in", "")
	if err != nil {
		return "", err
	}
	s, err := u.step(j, "pip", "compile", "--quiet", "--offline", "--no-header", "--emit-index-url", empty)
	if err != nil {
		return "", err
	}
	return j.ask(ctx, s)
}

// install resolves, makes the environment, and then fills it. An installed
// .pth file runs whenever that environment's Python does, so nothing starts it afterwards.
func (u uv) install(ctx context.Context, j *job) (*record, *lockfile.Pin, error) {
	if err := u.supply(ctx, j); err != nil {
		return nil, nil, err
	}
	pin, err := u.choose(ctx, j)
	if least := j.pythonNeeded(err); least != "" && u.in == nil && u.pythonAsked() == "" {
		j.say("it needs Python %s or later", least)
		if err = u.adopt(ctx, j, least); err == nil {
			pin, err = u.choose(ctx, j)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	rec, err := u.fill(ctx, j, pin)
	return rec, pin, err
}

// choose returns the job's pin if that is whole, and else resolves.
func (u uv) choose(ctx context.Context, j *job) (*lockfile.Pin, error) {
	for _, s := range j.sources {
		if u.in == nil {
			s.work.python = j.python
		}
		if s.Name != "" {
			continue
		}
		if err := u.pack(ctx, j, s); err != nil {
			return nil, err
		}
	}
	if !j.whole {
		return u.resolve(ctx, j)
	}
	pin := *j.pinned
	pin.Packages = slices.Clone(pin.Packages)
	return &pin, nil
}

func (u uv) fill(ctx context.Context, j *job, pin *lockfile.Pin) (*record, error) {
	pinned, err := j.writeRequirements(pin.Tree)
	if err != nil {
		return nil, err
	}
	venv := filepath.Join(j.tree, venvFolder)
	fill := []string{"pip", "install", "--python", venv, "--no-deps", "--require-hashes", "--requirement", pinned}
	for _, args := range [][]string{{"venv", "--quiet", "--no-project", venv}, fill} {
		s, err := u.step(j, args...)
		if err != nil {
			return nil, err
		}
		if s.remedy = "check that this Python works"; args[0] == "pip" {
			u.connect(&s)
		}
		if err := j.run(ctx, s); err != nil {
			return nil, err
		}
	}
	// The install is read-only later, so bytecode is written now or never. A file that doesn't compile is no fault.
	quiet := step{name: "python", program: j.python.program, args: []string{"-I", "-S", "-m", "compileall", "-qq", filepath.Join(venv, "lib")}}
	if err := j.run(ctx, quiet); ctx.Err() != nil {
		return nil, err
	}
	return u.inspect(j, j.python.program)
}

func indexVariable(n int, part string) string { return fmt.Sprintf("UV_INDEX_INDEX%d_%s", n, part) }

func (u uv) lend(j *job) {
	for n, address := range u.config.URLs() {
		i := u.config.CredentialFor(address)
		if i < 0 {
			continue
		}
		cred, part := u.config.Credentials[i], "PASSWORD"
		if cred.User == "" {
			part = "USERNAME"
		}
		j.lendSecret(indexVariable(n, part), address, manifest.Secret{From: given(cred.Secret)})
		// A build runs beside the index, and must not be able to publish with the credential.
		if parsed, err := url.Parse(address); err == nil && u.server.Install.Scripts {
			j.network.Allow = append(j.network.Allow, "GET,HEAD "+parsed.Scheme+"://"+parsed.Host+"/**")
		}
	}
}

// connect gives a step the indexes, each with its credential.
func (u uv) connect(s *step) {
	s.online, s.remedy = true, "check the package's name and version, your index, and that --python suits the package"
	if !u.server.Install.Scripts {
		s.args = append(s.args, "--no-build")
		s.remedy += "; to build from source, set install.scripts: true"
	}
	for _, name := range slices.Sorted(maps.Keys(u.config.Settings)) {
		s.args = append(s.args, "--"+name+"="+u.config.Settings[name])
	}
	for n, address := range u.config.URLs() {
		flag := "--index"
		if n == len(u.config.Indexes) {
			flag = "--default-index"
		}
		s.args = append(s.args, flag, fmt.Sprintf("index%d=%s", n, address))
		if i := u.config.CredentialFor(address); i >= 0 && u.config.Credentials[i].User != "" {
			s.env[indexVariable(n, "USERNAME")] = u.config.Credentials[i].User
		}
	}
}
