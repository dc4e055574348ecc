package config_test

import (
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestOnlyANameReadsTheConfig(t *testing.T) {
	u := testbed.NewUser(t)
	testbed.WriteFile(t, filepath.Join(u.Dir, "bulkhead.yaml"), "servers: {a: {command: go, isolation: process}}")
	u.Run("explain", "a").Want(t, 2, "does not exist")
	u.Run("explain", "a", "--config", "bulkhead.yaml").Want(t, 0)

	file := u.Config("servers:\n  a:\n    comand: go\n")
	u.Run("explain", "a").Want(t, 2, file+":3:", `did you mean "command"`)
	u.Run("explain", "--isolation", "process", "--", "go").Want(t, 0)
	u.Run("explain", "--config", file, "--", "go").Want(t, 2, file+":3:")
}

func TestServerArguments(t *testing.T) {
	u := testbed.NewUser(t)
	u.Config("servers: {a: {command: go, isolation: process}}")
	u.Run("explain", "a", "--json", "--env", "FROM_A_FLAG=1").Want(t, 0, "FROM_A_FLAG")
	u.Run("explain").Want(t, 2, "no server was given")
	u.Run("explain", "a", "--config", "").Want(t, 2, "--config is empty")
	u.Run("serve", "--config", "").Want(t, 2, "--config is empty")
	u.Run("serve", "--profile", "").Want(t, 2, "--profile is empty")
	u.Run("explain", "node", "x.js").Want(t, 2, "put -- before")
	u.Run("explain", "a", "--", "extra").Want(t, 2, "more arguments")
	u.Run("explain", "a", "--name", "b").Want(t, 2, "can't rename")
	u.Run("explain", "--memory", "0", "--cpu", "x", "--", "go").Want(t, 2, "--memory:", "--cpu:")
}

func TestWhatIsNotEnforcedDoesNotStart(t *testing.T) {
	u := testbed.NewUser(t)
	for flag, cause := range map[string]string{"--network=direct": "direct", "--isolation=kubernetes": "kubernetes"} {
		u.Run("exec", flag, "--", "go", "version").Want(t, 125, cause)
	}
	// Else go leaves a child behind that writes to the home while the test removes it.
	testbed.WriteFile(t, filepath.Join(u.Home, ".config", "go", "telemetry", "mode"), "off")
	u.Run("exec", "--pin=off", "--isolation=process", "--", "go", "version").Want(t, 0, "go version")
}

func TestLoginReportsAsJSON(t *testing.T) {
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "BULKHEAD_SECRET_STORE=file")
	u.Config("servers: {far: {url: 'http://127.0.0.1:9/mcp'}}")
	u.Run("login", "far", "--logout").Want(t, 0, "there was no login to far\n")
	u.Run("login", "far", "--logout", "--json").Want(t, 0, `"server": "far"`, `"state": "no_login"`)
}
