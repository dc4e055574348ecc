//go:build full

package secret_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// session is a bus of the test's own, which starts no service by itself.
type session struct {
	t       *testing.T
	env     []string
	address string
	bus     *dbus.Conn
}

func newSession(t *testing.T, u *testbed.User) *session {
	dir := t.TempDir()
	s := &session{t: t, address: "unix:path=" + filepath.Join(dir, "bus")}
	s.env = []string{"HOME=" + u.Home, "XDG_RUNTIME_DIR=" + dir, "DBUS_SESSION_BUS_ADDRESS=" + s.address}
	u.Env = append(u.Env, "XDG_RUNTIME_DIR="+dir)
	config := testbed.WriteFile(t, filepath.Join(dir, "bus.conf"), `<busconfig><type>session</type><listen>`+s.address+`</listen>
		<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`)
	s.start("", "dbus-daemon", "--nofork", "--config-file", config)
	testbed.Eventually(t, "the bus is up", func() bool {
		var err error
		s.bus, err = dbus.Connect(s.address)
		return err == nil
	})
	t.Cleanup(func() { _ = s.bus.Close() })
	return s
}

func (s *session) start(input, program string, args ...string) (stop func()) {
	cmd := exec.Command(testbed.Tool(s.t, program), args...)
	cmd.Env, cmd.Stdin = s.env, strings.NewReader(input)
	testbed.Must(s.t, cmd.Start())
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

func (s *session) call(method string, args ...any) *dbus.Call {
	return s.bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").Call("org.freedesktop.Secret.Service."+method, 0, args...)
}

func (s *session) startKeyring() (stop func()) {
	stop = s.start("password", "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	testbed.Eventually(s.t, "the keyring is up", func() bool {
		var path dbus.ObjectPath
		return s.call("ReadAlias", "default").Store(&path) == nil && path != "/"
	})
	return stop
}

func (s *session) items() int {
	var unlocked, locked []dbus.ObjectPath
	testbed.Must(s.t, s.call("SearchItems", map[string]string{"service": "bulkhead"}).Store(&unlocked, &locked))
	return len(unlocked) + len(locked)
}

func TestKeyring(t *testing.T) {
	u := testbed.NewUser(t)
	s := newSession(t, u)
	u.RunWithInput("CANARY", "secret", "set", "db").Want(t, 0, "private file")

	stop := s.startKeyring()
	long := strings.Repeat("CANARY", 1000)
	u.RunWithInput(long, "secret", "set", "db").Want(t, 0, "system's keyring")
	u.Run("secret", "list", "--json").Want(t, 0, `"store": "keyring"`)
	wantStored(t, u, long)
	index, err := os.ReadFile(filepath.Join(u.Bulkhead, "state", "secrets", "store.json"))
	testbed.Must(t, err)
	if strings.Contains(string(index), base64.StdEncoding.EncodeToString([]byte("CANARY"))) {
		t.Errorf("the file holds the value: %s", index)
	}

	var writers []*exec.Cmd
	for i := range 4 {
		cmd := u.Command("secret", "set", "db")
		cmd.Stdin = strings.NewReader(fmt.Sprint(i))
		testbed.Must(t, cmd.Start())
		writers = append(writers, cmd)
	}
	u.Run("exec", "a").Want(t, 0)
	for _, cmd := range writers {
		testbed.Must(t, cmd.Wait())
	}
	if n := s.items(); n != 1 {
		t.Errorf("%d items for one short secret", n)
	}
	u.Run("secret", "rm", "db").Want(t, 0)
	if n := s.items(); n != 0 {
		t.Errorf("%d items were left", n)
	}

	u.RunWithInput("CANARY", "secret", "set", "db").Want(t, 0, "system's keyring")
	testbed.Must(t, s.call("Lock", []dbus.ObjectPath{"/org/freedesktop/secrets/collection/login"}).Err)
	u.RunWithInput("CANARY", "secret", "set", "other").Want(t, 1, "unlock it")
	u.Run("exec", "a").Want(t, 2, "secret DB", "unlock it")
	stop()
	u.RunWithInput("CANARY", "secret", "set", "db").Want(t, 1, "keyring can't be used")
}
