//go:build full

package container

import (
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// configure gives Podman its usual containers.conf, with further defaults for containers.
func (u *user) configure(defaults string) {
	const variable = "CONTAINERS_CONF="
	i := slices.IndexFunc(u.engine.Env, func(pair string) bool { return strings.HasPrefix(pair, variable) })
	usual, err := os.ReadFile(strings.TrimPrefix(u.engine.Env[i], variable))
	testbed.Must(u, err)
	u.Env = append(u.Env, variable+testbed.WriteFile(u, u.Home+"/containers.conf", strings.Replace(string(usual), "[containers]\n", "[containers]\n"+defaults+"\n", 1)))
}

func TestPodmansOwnSettingsGrantNothing(t *testing.T) {
	each(t, func(u *user) {
		u.configure("tz = 'UTC'")
		// A current Podman takes these two flags' defaults from that file, and Debian 12's doesn't.
		u.intercept(`for a; do args+=("$a"); [[ $a == run ]] && args+=(--env-host --privileged); done; exec $client "${args[@]}"`)
		inherited, err := os.Open(testbed.WriteFile(u, u.Home+"/inherited", "descriptor-canary"))
		testbed.Must(u, err)
		defer inherited.Close()
		cmd := u.Command(u.shellArgs(`echo "found $(cat <&3)."; cat`, "--name", "defaults", "--secret", "TOKEN@api.example.test")...)
		cmd.Env, cmd.ExtraFiles = append(cmd.Env, "TOKEN=token-canary", "LISTEN_FDS=1"), []*os.File{inherited}
		talk := testbed.NewTalk(u.T, cmd)
		if found := talk.Expect("found"); strings.Contains(found, "canary") {
			u.Error(found)
		}
		if stored := u.engine.Run(u, "inspect", u.engine.Containers(u, "defaults")[0]); strings.Contains(stored, "token-canary") {
			u.Error("the engine has stored a brokered secret")
		}
		talk.End()

		// Podman takes only a path below /dev. The number is one that Linux keeps for local use, so no driver is behind it.
		device := "/dev/shm/bulkhead-test-" + rand.Text()
		testbed.Must(u, unix.Mknod(device, unix.S_IFCHR|0o600, int(unix.Mkdev(60, 0))))
		defer os.Remove(device)
		u.configure("devices = ['" + device + ":/dev/extra']")
		u.shell("echo ran").Want(u, 125, "the device /dev/extra", "containers.conf")
	}, "podman")
}

func TestAMachinePolicyHoldsInAContainer(t *testing.T) {
	testbed.Binary(t)
	each(t, func(u *user) {
		n := testbed.Isolate(u.T)
		if n == nil {
			return
		}
		for _, host := range []string{"api.example.test", "www.example.test"} {
			n.HTTP(host+":80", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello from "+host) }))
		}
		u.User = n.User(u)
		u.engine.Use(u.User)
		open, closed := u.folder("open"), u.folder("closed")
		n.Policy("version: 1\nceilings:\n  isolation: [container]\n  network: {allow: [api.example.test]}\n  filesystem: {write: [" + open + "]}\n")
		result := u.shell("touch "+open+"/made && wget -qO- http://api.example.test/ && wget -qO- http://www.example.test/", "--network", "all", "--write", open).
			Want(u, 1, "hello from api", "blocked www.example.test", "ceilings.network.allow")
		if strings.Contains(result.Stdout, "hello from www") {
			u.Error(result.Stdout)
		}
		u.shell("true", "--write", closed).Want(u, 2, "ceilings.filesystem.write")
		u.shell("true", "--network", "direct").Want(u, 2, "machine policy")
	}, "podman")
}
