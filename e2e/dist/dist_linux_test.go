//go:build full

package dist

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/text"
)

const nobody = "65534"

// firstCommand is the README's, with the installed program in place of go run.
func firstCommand(t *testing.T) string {
	readme, err := os.ReadFile(filepath.Join(testbed.Root(t), "README.md"))
	testbed.Must(t, err)
	line := strings.TrimSpace(string(regexp.MustCompile(`(?m)^    \S.*`).Find(readme)))
	args, ok := strings.CutPrefix(line, "go run ./cmd/bulkhead ")
	if !ok {
		t.Fatalf("the README's first command is %q", line)
	}
	return "bulkhead " + args
}

// publicDir is a folder that an ordinary user can reach.
func publicDir(t *testing.T) string {
	dir := t.TempDir()
	testbed.Must(t, os.Chmod(filepath.Dir(dir), 0o755))
	return dir
}

func inCheckout(t *testing.T, env string, argv ...string) testbed.Result {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = testbed.Root(t), append(os.Environ(), strings.Split(env, "\n")...)
	return testbed.Finish(t, cmd).Want(t, 0)
}

// installed runs a script as root on a throwaway copy of this machine. There, ordinary
// runs a command as an ordinary user, and first so runs the README's first command.
func installed(t *testing.T, script string) testbed.Result {
	t.Helper()
	if os.Getuid() != 0 {
		testbed.Missing(t, "installing a package needs root")
	}
	testbed.Tool(t, "npm")
	u, registry := testbed.NewUser(t), testbed.NewRegistry(t, testbed.RegistryOptions{})
	registry.PublishSet("core")
	registry.Use(u)
	testbed.WriteFile(t, filepath.Join(u.Dir, "notes.txt"), "")
	script = `
		chown -R ` + nobody + ":" + nobody + " " + text.Shell(filepath.Dir(u.Home)) + `
		unset BULKHEAD_HOME
		ordinary() { setpriv --reuid ` + nobody + ` --regid ` + nobody + ` --clear-groups "$@"; }
		first() { ordinary sh -c ` + text.Shell(firstCommand(t)) + `; }
		` + script
	node := filepath.Dir(testbed.Tool(t, "node"))
	cmd := exec.Command(testbed.Tool(t, "unshare"), "--mount", "--propagation", "private",
		"sh", filepath.Join(testbed.Root(t), "e2e/dist/testdata/machine"), publicDir(t), testbed.Root(t), script)
	cmd.Dir, cmd.Env = u.Dir, append(u.Env, "PATH=/usr/sbin:/usr/bin:/sbin:/bin:"+node)
	return testbed.Finish(t, cmd)
}

func TestGoInstall(t *testing.T) {
	t.Parallel()
	bin := publicDir(t)
	said := inCheckout(t, "GOBIN="+bin, "go", "run", "./scripts/install").Want(t, 0, "installed "+bin+"/bulkhead\n", "not on PATH").Stdout
	if again := inCheckout(t, "GOBIN="+bin+"\nPATH="+os.Getenv("PATH")+":"+bin+"/", "go", "run", "./scripts/install"); strings.Contains(again.Stdout, "not on PATH") {
		t.Errorf("with the folder on PATH: %s", again.Stdout)
	}
	installed(t, regexp.MustCompile(`export .*`).FindString(said)+"; first").Want(t, 0, "[FILE] notes.txt")
}

func TestDist(t *testing.T) {
	t.Parallel()
	testbed.Fetched(t, "goreleaser")
	// The real settings, with another folder, so that a developer's dist/ is left alone.
	settings, err := os.ReadFile(filepath.Join(testbed.Root(t), ".goreleaser.yaml"))
	testbed.Must(t, err)
	out := publicDir(t)
	file := testbed.WriteFile(t, filepath.Join(t.TempDir(), "goreleaser.yaml"), string(settings)+"dist: "+out+"\n")
	inCheckout(t, "HOST_ONLY=1\nVERSION=v1.2.3", "scripts/dist", "--config", file)
	made := text.Shell(filepath.Join(out, "bulkhead_1.2.3_linux_"+runtime.GOARCH))

	const whole = `
		bulkhead --version
		bulkhead schema | cmp - /usr/share/bulkhead/bulkhead.schema.json
		bulkhead completion bash | cmp - /usr/share/bash-completion/completions/bulkhead
		bulkhead completion fish | cmp - /usr/share/fish/vendor_completions.d/bulkhead.fish
		bulkhead completion zsh | cmp - /usr/share/zsh/*/_bulkhead
		grep -q '^profile bulkhead /usr/bin/bulkhead ' /usr/share/bulkhead/apparmor-profile
		if apparmor_parser -QK /usr/share/bulkhead/apparmor-profile; then test -f /etc/apparmor.d/bulkhead; else test ! -e /etc/apparmor.d/bulkhead; fi
		ordinary bulkhead exec -- echo confined
	`
	const gone = "\nfor path in /usr/bin/bulkhead /usr/share/bulkhead /usr/share/doc/bulkhead /etc/apparmor.d/bulkhead; do test ! -e $path; done"
	t.Run("deb", func(t *testing.T) {
		testbed.Tool(t, "dpkg")
		installed(t, "dpkg --install --no-triggers "+made+".deb"+whole+`
			first
			dpkg-query --control-show bulkhead postinst | grep -q apparmor_parser
			dpkg-query --control-show bulkhead prerm | grep -q apparmor_parser
			dpkg --purge --no-triggers bulkhead`+gone).Want(t, 0, "version v1.2.3", "[FILE] notes.txt")
	})
	t.Run("rpm", func(t *testing.T) {
		testbed.Tool(t, "rpm")
		const rpm = "rpm --dbpath /var/lib/rpm-test --nodeps "
		installed(t, rpm+"--install --force-debian "+made+".rpm"+whole+rpm+"--erase bulkhead"+gone).Want(t, 0, "version v1.2.3", "confined\n")
	})
	t.Run("archive", func(t *testing.T) {
		installed(t, `
			(cd `+text.Shell(out)+` && sha256sum --check checksums.txt)
			mkdir /usr/unpacked && tar -C /usr/unpacked -xzf `+made+`.tar.gz
			(cd /usr/unpacked && ls LICENSE docs/config.md bulkhead.schema.json completions/_bulkhead completions/bulkhead.ps1)
			PATH=/usr/unpacked:$PATH; ordinary bulkhead exec -- echo confined`).Want(t, 0, "confined\n")
	})
}
