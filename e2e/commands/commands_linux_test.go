package commands

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/doctor"
	"github.com/bulkhead/bulkhead/internal/explain"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const canary = "canary-51c0de"

func TestVersion(t *testing.T) {
	testbed.NewUser(t).Run("--version").Want(t, 0, "bulkhead version ")
}

func TestExplainNamesVariablesAndNeverValues(t *testing.T) {
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "WITHHELD="+canary, "PASSED="+canary, "TOKEN="+canary, "PASSWORD="+canary)
	testbed.WriteFile(t, filepath.Join(u.Dir, ".git", "config"), "")
	args := []string{"explain", "--env", "PASSED", "--env", "GIVEN=" + canary, "--write", ".", "--secret", "TOKEN@api.example.com", "--expose-secret", "PASSWORD"}
	words := u.Run(append(args, "--", "true")...).Want(t, 0, "WITHHELD", "brokered toward api.example.com", "PASSWORD is exposed", u.Dir+"/.git")
	data := u.Run(append(args, "--json", "--", "true")...).Want(t, 0)
	if strings.Contains(words.Stdout+data.Stdout, canary) {
		t.Errorf("a value is shown:\n%s\n%s", words.Stdout, data.Stdout)
	}
	var report explain.Report
	testbed.Must(t, json.Unmarshal([]byte(data.Stdout), &report))
	if env := report.Env; !slices.Equal(env.Passed, []string{"GIVEN", "HOME", "PASSED", "PATH"}) || !slices.Contains(env.Withheld, "WITHHELD") || slices.Contains(env.Withheld, "PASSWORD") {
		t.Errorf("%+v", env)
	}
	if records := u.Audit(); records != nil {
		t.Errorf("explaining started something: %v", records)
	}
}

func TestExplainTarget(t *testing.T) {
	u := testbed.NewUser(t)
	for target, status := range map[string]int{
		"a.example.com:443": 0, "a.example.com:80": 1, "b.example.com:443": 1, "169.254.169.254:80": 1,
		"https://api.example.com/repos/x": 0, "POST https://api.example.com/repos/x": 1, "not a target": 2,
	} {
		result := u.Run("explain", "--allow", "a.example.com:443", "--allow", "GET https://api.example.com/repos/*", "--target", target, "--", "true")
		if result.Status != status {
			t.Errorf("%s: %+v", target, result)
		}
	}
}

func TestWhatIsNotEnforcedRefusesTheStart(t *testing.T) {
	u := testbed.NewUser(t)
	for _, flags := range []string{
		"--isolation kubernetes", "--network direct",
		"--isolation process --read .", "--isolation process --network none", "--isolation process --allow example.com",
		"--isolation process --secret PATH@example.com", "--isolation process --no-subprocess", "--isolation process --memory 1g",
	} {
		for _, command := range []string{"exec", "explain"} {
			result := u.Run(slices.Concat([]string{command}, strings.Fields(flags), []string{"--", "touch", u.Dir + "/ran"})...)
			if _, err := os.Stat(u.Dir + "/ran"); result.Status != 125 || err == nil {
				t.Errorf("%s %s: %+v", command, flags, result)
			}
		}
	}
	u.Run("exec", "--pin", "off", "--isolation", "process", "--", "touch", u.Dir+"/ran").Want(t, 0)
}

func TestProcessIsolationScopesTheEnvironmentAndSaysSo(t *testing.T) {
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "WITHHELD="+canary, "PASSED=yes")
	result := u.Run("exec", "--isolation", "process", "--env", "PASSED", "--", "env").Want(t, 0, "PASSED=yes", "HOME="+u.Home, "and nothing else")
	if strings.Contains(result.Stdout, canary) {
		t.Error(result.Stdout)
	}
	if bare := u.Run("exec", "--isolation", "process", "--no-inherit-defaults", "--", "env").Want(t, 0); bare.Stdout != "" {
		t.Error(bare.Stdout)
	}
}

func TestExposedSecretIsMaskedInStderr(t *testing.T) {
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "PASSWORD="+canary)
	result := u.Run("exec", "--expose-secret", "PASSWORD", "--", "sh", "-c", `echo "$PASSWORD"; echo "it is $PASSWORD" >&2`).Want(t, 0, "it is ")
	if result.Stdout != canary+"\n" || strings.Contains(result.Stderr, canary) {
		t.Errorf("%+v", result)
	}
}

func TestEachStartIsOnRecord(t *testing.T) {
	u := testbed.NewUser(t)
	u.Run("exec", "--name", "job", "--", "sh", "-c", "exit 3").Want(t, 3)
	records := u.Audit()
	if len(records) != 2 || records[0].Event != audit.Connect || records[0].Server != "job" || records[1].Reason != "exit status 3" {
		t.Errorf("%+v", records)
	}
}

func TestDoctorTriesTheSandbox(t *testing.T) {
	var report doctor.Report
	testbed.Must(t, json.Unmarshal([]byte(testbed.NewUser(t).Run("doctor", "--json").Want(t, 0).Stdout), &report))
	for _, name := range []string{"sandbox", "privileges", "seccomp", "landlock", "files", "network", "network rules", "audit log"} {
		if !slices.ContainsFunc(report.Checks, func(c doctor.Check) bool { return c.Name == name && c.Status == doctor.OK }) {
			t.Errorf("no good check of %s: %+v", name, report)
		}
	}
}

func TestDoctorReportsABrokenConfig(t *testing.T) {
	u := testbed.NewUser(t)
	u.Config("version: 1\nserver: {}\n")
	u.Run("doctor").Want(t, 1, "bulkhead.yaml:2")
}

// The limit is that of a user namespace which the test makes, not the machine's.
func TestWithoutUserNamespacesNothingRuns(t *testing.T) {
	u := testbed.NewUser(t)
	limited := func(limit string, args ...string) testbed.Result {
		cmd := u.Command()
		cmd.Args = append([]string{"sh", "-c", `echo "$0" >/proc/sys/user/max_user_namespaces && exec "$@"`, limit, cmd.Path}, args...)
		cmd.Path = "/bin/sh"
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return testbed.Finish(t, cmd)
	}
	if result := limited("0", "exec", "--", "echo", "ran").Want(t, 125, "user.max_user_namespaces"); result.Stdout != "" {
		t.Error("it ran unconfined")
	}
	limited("0", "doctor").Want(t, 1, "user.max_user_namespaces")
	limited("10", "exec", "--", "echo", "ran").Want(t, 0, "ran")
}

func TestAnInterruptEndsAStartThatHangs(t *testing.T) {
	u := testbed.NewUser(t)
	waiting := filepath.Join(u.Dir, "waiting")
	u.Config("version: 1\nservers:\n  s: {command: 'true', secrets: {T: {expose: true, from: {command: [sh, -c, 'touch " + waiting + "; sleep 100']}}}}\n")
	cmd := u.Command("exec", "s")
	testbed.Must(t, cmd.Start())
	testbed.Eventually(t, "the secret's command runs", func() bool {
		_, err := os.Stat(waiting)
		return err == nil
	})
	testbed.Must(t, cmd.Process.Signal(os.Interrupt))
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
}
