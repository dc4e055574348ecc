package terminal

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// withServers gives a user servers, and a secret's command, that leave a file behind if they ever run.
func withServers(t *testing.T) *testbed.User {
	t.Parallel()
	u := testbed.NewUser(t)
	u.Config(`
servers:
  github: {command: touch, args: [~/started], isolation: process}
  gitlab: {command: "true", secrets: {T: {from: {command: [touch, ~/fetched]}, hosts: [gitlab.example]}}}
  notes: {command: "true"}
  old: {command: "true", disabled: true}
profiles: {work: [github], home: [notes]}
tenants: {ada: {profile: work}}
`)
	return u
}

func filesOf(t *testing.T, u *testbed.User) (paths []string) {
	testbed.Must(t, filepath.WalkDir(filepath.Dir(u.Home), func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

func TestCompletionSuggestsAndStartsNothing(t *testing.T) {
	u := withServers(t)
	u.RunWithInput("hunter2", "secret", "set", "ci").Want(t, 0)
	u.Env = append(u.Env, "ACME_TOKEN=hunter2")
	for _, name := range []string{"adhoc", "two words", "a$b", "c\x1b[2J"} {
		testbed.WriteFile(t, filepath.Join(u.Bulkhead, "state", "logs", name+".log"), "")
	}
	testbed.WriteFile(t, filepath.Join(u.Dir, "client.json"), `{"mcpServers": {"Brave Search": {"command": "true"}}}`)
	testbed.WriteFile(t, filepath.Join(u.Dir, "broken.yaml"), "servers: [")
	testbed.Must(t, syscall.Mkfifo(filepath.Join(u.Dir, "pipe"), 0o600))
	before := filesOf(t, u)

	// The last line is cobra's directive: 0 lets the shell offer files, and 4 doesn't.
	for line, want := range map[string]string{
		"run ":                      "github gitlab notes :4",
		"explain --read . git":      "github gitlab :4",
		"tools github ":             ":4",
		"call ":                     ":4",
		"call echo {} n":            "notes :4",
		"grant n":                   "notes :4",
		"update github n":           "notes :4",
		"add ":                      ":4",
		"add --refresh n":           "notes :4",
		"run -- ":                   ":0",
		"run --read ":               ":0",
		"import ":                   ":0",
		"status ":                   ":4",
		"logs ":                     "github gitlab notes adhoc :4",
		"audit --server a":          "adhoc :4",
		"audit --event egress":      "egress_allowed egress_blocked :4",
		"serve --profile ":          "home work :4",
		"secret rm ":                "ci :4",
		"secret list --tenant ":     "ada :4",
		"exec --network=a":          "allowlist all :4",
		"code --isolation g":        "gvisor :4",
		"run --pin ":                "on off :4",
		"run --env ACME":            "ACME_TOKEN :4",
		"run --allow ":              ":4",
		"help secret s":             "set :4",
		"completion p":              "powershell :4",
		"run --config client.json ": "Brave-Search :4",
		"run --config broken.yaml ": ":4",
		"run --config pipe ":        ":4",
	} {
		r := u.Run(append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...).Want(t, 0)
		if got := strings.Join(strings.Fields(r.Stdout), " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
	if after := filesOf(t, u); !slices.Equal(before, after) {
		t.Errorf("completion left traces:\n%v\n%v", before, after)
	}
	u.Run("tools", "github")
	if _, err := os.Stat(filepath.Join(u.Home, "started")); err != nil {
		t.Errorf("a real start leaves no trace either: %v", err)
	}
}

func TestUnknownTopicsAreFaults(t *testing.T) {
	u := withServers(t)
	u.Run("help", "secret", "set").Want(t, 0, "gh auth token | bulkhead secret set github")
	u.Run("help", "secret", "sett").Want(t, 2, `no command "secret sett"`)
	u.Run("completion", "csh").Want(t, 2, "bash, zsh, fish or powershell")
}
