package config_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const entry = "# mine\nservers:\n  a:\n    command: cat # why\n"

func content(t *testing.T, file string) string {
	data, err := os.ReadFile(file)
	testbed.Must(t, err)
	return string(data)
}

func TestGrantAsksOnTheTerminal(t *testing.T) {
	u := testbed.NewUser(t)
	file := u.Config(entry)
	grant := []string{"grant", "a", "--allow", "api.example.com:443"}
	for _, keys := range []string{"\n", "no\n", "\x04"} {
		u.OnTerminal(grant...).Answer("[y/N]", keys).Want(t, 1, "add api.example.com:443 to network.allow", "nothing was changed")
	}

	cmd := u.Command(grant...)
	cmd.Stdin, cmd.SysProcAttr = strings.NewReader("y\n"), &syscall.SysProcAttr{Setsid: true}
	if r := testbed.Finish(t, cmd).Want(t, 1, "no terminal"); strings.Contains(r.Stderr, "yes") {
		t.Errorf("the refusal shows the way round it: %s", r.Stderr)
	}
	if got := content(t, file); got != entry {
		t.Fatalf("changed without consent:\n%s", got)
	}

	u.OnTerminal(grant...).Answer("[y/N]", "y\n").Want(t, 0, "changed a in")
	u.Run(grant...).Want(t, 0, "has that already")
	if got := content(t, file); got != entry+"    network:\n      allow:\n        - \"api.example.com:443\"\n" {
		t.Errorf("the file became:\n%s", got)
	}
}

func TestGrantsFromManyProcessesThroughASymlink(t *testing.T) {
	u := testbed.NewUser(t)
	file := testbed.WriteFile(t, filepath.Join(u.Home, "dotfiles", "b.yaml"), entry)
	testbed.Must(t, os.Symlink(file, filepath.Join(u.Bulkhead, "bulkhead.yaml")))
	var cmds []*exec.Cmd
	for i := range 6 {
		cmd := u.Command("grant", "a", "--yes", "--allow", fmt.Sprintf("h%d.example.com", i))
		testbed.Must(t, cmd.Start())
		cmds = append(cmds, cmd)
	}
	for _, cmd := range cmds {
		testbed.Must(t, cmd.Wait())
	}
	if got := content(t, file); strings.Count(got, ".example.com") != 6 || !strings.HasPrefix(got, entry) {
		t.Errorf("the file became:\n%s", got)
	}
}
