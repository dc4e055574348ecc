//go:build full

package container

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// folder makes a folder that an ordinary user owns.
func (u *user) folder(name string) string {
	dir := filepath.Join(u.Dir, name)
	testbed.Must(u, os.Mkdir(dir, 0o700))
	testbed.Must(u, os.Chown(dir, 4321, 4321))
	return dir
}

// intercept puts a script before the engine's client. Its last line is run with the arguments of each `run`.
func (u *user) intercept(script string) {
	dir := u.TempDir()
	testbed.Must(u, os.Chmod(testbed.WriteFile(u, filepath.Join(dir, u.engine.Name),
		"#!/bin/bash\nclient="+u.engine.Command().Path+"\n[[ \" $* \" == *' run '* ]] || exec $client \"$@\"\n"+script), 0o755))
	u.Env = append(u.Env, "PATH="+dir+":"+os.Getenv("PATH")+":/usr/sbin")
}

func TestWhatEveryContainerHas(t *testing.T) {
	each(t, func(u *user) {
		dir := u.folder(`a b,c:d"e`)
		result := u.shell(`set -e; id -u; echo made > "$DIR/file"; mkdir -p ~/.cache ~/.npm; cp /bin/busybox /tmp/true; /tmp/true
			touch /new || echo root is read-only; dd if=/dev/zero of=/tmp/big bs=1M count=140 || echo full; grep ' /tmp ' /proc/mounts`,
			"--write", dir, "--env", "DIR="+dir).Want(u, 0, "4321\n", "root is read-only", "full")
		if data, _ := os.ReadFile(dir + "/file"); string(data) != "made\n" {
			u.Errorf("the grant holds %q", data)
		}
		if u.isolation == "container" { // gVisor has no setuid to switch off
			result.Want(u, 0, "nosuid")
		}
	})
}

func TestRootsOwnFolderNeverMakesTheUserRoot(t *testing.T) {
	each(t, func(u *user) {
		testbed.Must(u, os.Chmod(u.Dir, 0o700))
		result := u.shell(`set -e; id -u; touch file; unshare -U true || echo no namespace; chmod 4755 file || echo no setuid
			until ! grep -q '^CapPrm:.*[1-9a-f]' /proc/1/task/*/status; do sleep 0.1; done
			grep -E '^Cap(Prm|Eff)' /proc/self/status`, "--write", ".", "--timeout", "100s")
		result.Want(u, 0, "1000\n", "no namespace", "no setuid", "CapPrm:\t0000000000000000", "CapEff:\t0000000000000000")
		if info, err := os.Stat(u.Dir + "/file"); err != nil || info.Sys().(*syscall.Stat_t).Uid != 0 {
			u.Errorf("the host finds %+v, %v", info, err)
		}
	})
}

func TestTheEngineIsToldNoValueAndIsCalledOnce(t *testing.T) {
	each(t, func(u *user) {
		log := filepath.Join(u.Home, "calls")
		u.intercept(`echo "$@" >>` + log + `; exec $client "$@"`)
		u.Env = append(u.Env, "PASSED=passed-canary", "TOKEN=token-canary")
		u.shell(`: script-canary; env; cat "$SSL_CERT_FILE" | tail -n1`, "--env", "PASSED", "--env", "SET=set-canary", "--secret", "TOKEN@api.example.test").
			Want(u, 0, "passed-canary", "set-canary", "END CERTIFICATE")
		if calls, _ := os.ReadFile(log); strings.Contains(string(calls), "canary") || strings.Count(string(calls), "\n") != 1 {
			u.Errorf("the engine was told:\n%s", calls)
		}
	}, "docker", "podman")
}

func TestImageMetadataChangesNothing(t *testing.T) {
	each(t, func(u *user) {
		u.image = "bulkhead-test/metadata-" + u.isolation
		u.engine.Import(u, u.image, testbed.Rootfs{Files: map[string]string{"/data/seed": ""}}, "USER 0", `ENTRYPOINT ["/bin/false"]`, `CMD ["/bin/false"]`, "VOLUME /data", "WORKDIR /data")
		u.shell(`id -u; touch /data/file || echo no volume`).Want(u, 0, "65534\n", "no volume")
	}, "docker", "podman", "docker-gvisor")
}

func TestAnEnginesDefaultsLeakNothing(t *testing.T) {
	each(t, func(u *user) {
		leaked := u.folder("leaked")
		testbed.Must(u, os.Chmod(leaked, 0o755))
		testbed.WriteFile(u, leaked+"/file", "file-canary")
		u.intercept(`for a; do [[ $a == --rm ]] && args+=(--env LEAK=env-canary --volume ` + leaked + `:/leaked); args+=("$a"); done; exec $client "${args[@]}"`)
		result := u.shell(`env; cat /proc/1/environ /leaked/file; echo ran`)
		if strings.Contains(result.Stdout, "canary") || result.Status != 125 {
			u.Errorf("%+v", result)
		}
		u.intercept(`for a; do [[ $a == --rm ]] && args+=(--env LEAK=env-canary); args+=("$a"); done; exec $client "${args[@]}"`)
		if result := u.shell(`env; cat /proc/1/environ; echo ran`).Want(u, 0, "ran"); strings.Contains(result.Stdout, "canary") {
			u.Errorf("%+v", result)
		}
	}, "podman", "docker-gvisor")
}

func TestAnIgnoredLimitIsCaught(t *testing.T) {
	each(t, func(u *user) {
		limits := []string{"--memory", "200m", "--cpu", "1.5", "--pids", "50"}
		u.shell("echo ran", limits...).Want(u, 0, "ran")
		u.intercept(`for a; do [[ $a == --memory* || $a == --cpu-* || $a == --pids-limit* ]] || args+=("$a"); done; exec $client "${args[@]}"`)
		if result := u.shell("echo ran", limits...).Want(u, 125, "can't enforce limits.memory and limits.cpu", "--best-effort"); result.Stdout != "" {
			u.Error("the command ran")
		}
		u.shell("dd if=/dev/zero of=/dev/shm/a bs=1M count=50; dd if=/dev/zero of=/tmp/a bs=1M count=50; sleep 100", "--memory", "64m", "--best-effort").
			Want(u, 137, "out of memory")
	}, "docker", "podman", "docker-gvisor")
}

func TestAGrantSwappedWhileTheEngineMountsItIsCaught(t *testing.T) {
	each(t, func(u *user) {
		granted, other := u.folder("above"), u.folder("other")
		testbed.WriteFile(u, granted+"/sub/file", "")
		testbed.WriteFile(u, other+"/sub/file", "canary")
		// It is back in place by the time that the guest speaks.
		u.intercept(`mv ` + granted + ` ` + granted + `.was; ln -s ` + other + ` ` + granted + `
			$client "$@" | { read -r greeting; rm ` + granted + `; mv ` + granted + `.was ` + granted + `; echo "$greeting"; cat; }`)
		u.shell("cat "+granted+"/sub/file", "--read", granted+"/sub").Want(u, 125, "moved or replaced")
	}, "docker", "podman", "docker-gvisor")
}

func TestAFileSystemBelowAReadGrantIsReadOnlyToo(t *testing.T) {
	each(t, func(u *user) {
		dir := u.folder("grant")
		testbed.Must(u, os.Mkdir(dir+"/below", 0o755))
		with := func(grant string) testbed.Result {
			cmd := u.Command(u.shellArgs("cat "+dir+"/below/file && chmod 600 "+dir+"/below/file", grant, dir)...)
			cmd.Args = append([]string{"sh", "-c", `mount -t tmpfs none "$0" && echo there >"$0/file" && chown 4321 "$0/file" && exec "$@"`, dir + "/below"}, cmd.Args...)
			cmd.Path, cmd.SysProcAttr = testbed.Tool(u, "sh"), &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
			return testbed.Finish(u, cmd)
		}
		with("--read").Want(u, 1, "there", "Read-only")
		with("--write").Want(u, 0)
	}, "podman")
}

func TestTheServerCannotTakeOrStopTheGuest(t *testing.T) {
	each(t, func(u *user) {
		result := u.shell(`for n in $(seq 3 40); do (: </proc/1/fd/$n) 2>/dev/null && echo opened $n; (: >/proc/1/fd/$n) 2>/dev/null && echo opened $n; done
			(: </proc/1/mem) 2>/dev/null && echo opened mem
			for s in TERM INT HUP QUIT USR1 TSTP STOP; do kill -$s 1 2>/dev/null; done; sleep 0.2; echo done`, "--timeout", "30s").Want(u, 0, "done")
		// gVisor lets it open the guest's descriptors, which give it nothing that its own don't.
		if strings.Contains(result.Stdout, "opened mem") || u.isolation != "gvisor" && strings.Contains(result.Stdout, "opened") {
			u.Error(result.Stdout)
		}
	}, "docker", "podman", "docker-gvisor")
}

func TestWhatACommandMeans(t *testing.T) {
	each(t, func(u *user) {
		run := func(argv ...string) testbed.Result {
			return u.User.Run(append([]string{"exec", "--image", u.image, "--"}, argv...)...)
		}
		testbed.WriteFile(u, u.Dir+"/project/package.json", "{}")
		testbed.WriteFile(u, u.Dir+"/project/data", "beside it")
		script := testbed.WriteFile(u, u.Dir+"/project/main.sh", "#!/usr/bin/env sh\ncat \"${0%/*}/data\"")
		foreign := testbed.WriteFile(u, u.Dir+"/foreign", "\xcf\xfa\xed\xfe")
		testbed.Finish(u, exec.Command("chmod", "755", script, foreign)).Want(u, 0)
		run("project/main.sh").Want(u, 0, "beside it")
		run("sh", "project/main.sh").Want(u, 0, "beside it")
		run("git").Want(u, 127, "no such command in the image")
		run(foreign).Want(u, 125, "built for macOS")
	}, "docker")
}
