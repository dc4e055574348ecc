package secret_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// wantStored has a sandbox print the stored secret "db", spaced so that it is not masked.
func wantStored(t *testing.T, u *testbed.User, want string) {
	t.Helper()
	u.Config(`servers: {a: {command: sh, args: [-c, 'printf %s "$DB" | sed "s/./& /g"'], secrets: {DB: {from: "keyring:db", expose: true}}}}`)
	if got := strings.ReplaceAll(u.Run("exec", "a").Want(t, 0).Stdout, " ", ""); got != want {
		t.Errorf("the server got %q, want %q", got, want)
	}
}

func unseen(t *testing.T, r testbed.Result) {
	t.Helper()
	if strings.Contains(r.Stdout+r.Stderr, "CANARY") {
		t.Errorf("the value was shown: %+v", r)
	}
}

func TestFileStore(t *testing.T) {
	u := testbed.NewUser(t)
	unseen(t, u.RunWithInput("\ufeffCANARY\r\n", "secret", "set", "db").Want(t, 0, "private file, not encrypted"))
	unseen(t, u.Run("secret", "list").Want(t, 0, "db", "private file"))
	unseen(t, u.Run("secret", "list", "--json").Want(t, 0, `"store": "file"`))
	unseen(t, u.Run("secret", "set", "db", "CANARY2").Want(t, 2, "never a value"))
	unseen(t, u.Run("secret", "set", "db=CANARY2").Want(t, 2, "never a value"))
	u.RunWithInput("\n", "secret", "set", "db").Want(t, 2, "empty")
	wantStored(t, u, "CANARY")

	u.Run("secret", "rm", "db").Want(t, 0)
	u.Run("secret", "rm", "db").Want(t, 1, "no such secret")
	u.Run("exec", "a").Want(t, 2, "secret DB", "bulkhead secret set db")
}

func TestTypedValueIsNotEchoed(t *testing.T) {
	u := testbed.NewUser(t)
	long := strings.Repeat("CANARY", 1000)
	unseen(t, u.OnTerminal("secret", "set", "db").Answer("value of db:", "oops\x15"+long+"é\x7f\r").Want(t, 0, "stored db"))
	unseen(t, u.OnTerminal("secret", "set", "db").Answer("value of db:", "CANARY\x03").Want(t, 130))
	unseen(t, u.OnTerminal("secret", "set", "db").Answer("value of db:", "CANARY\rCANARY\r").Want(t, 2, "several lines"))
	wantStored(t, u, long)
}

func TestNoBusIsLaunched(t *testing.T) {
	for _, variable := range []string{"DBUS_SESSION_BUS_ADDRESS=autolaunch:", "XDG_RUNTIME_DIR=" + t.TempDir()} {
		u := testbed.NewUser(t)
		u.Env = append(u.Env, variable)
		u.RunWithInput("a", "secret", "set", "db").Want(t, 0, "private file")
		u.Env = append(u.Env, "BULKHEAD_SECRET_STORE=keyring")
		u.RunWithInput("a", "secret", "set", "db").Want(t, 1, "there is none in this session")
	}
}

func TestExposedValueIsMaskedInStderr(t *testing.T) {
	u := testbed.NewUser(t)
	testbed.WriteFile(t, filepath.Join(u.Bulkhead, "db.pass"), "CANARY\n")
	u.Config(`servers: {a: {command: sh, args: [-c, 'echo "login $DB" >&2'], secrets: {DB: {from: "file:db.pass", expose: true}}}}`)
	unseen(t, u.Run("exec", "a").Want(t, 0, "login [secret]"))
}
