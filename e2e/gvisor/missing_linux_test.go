package gvisor

import (
	"os"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestRefusedWithoutAWorkingRunsc(t *testing.T) {
	u, bin := testbed.NewUser(t), t.TempDir()
	u.Env = append(u.Env, "PATH="+bin)
	args := []string{"exec", "--isolation", "gvisor", "--", "/bin/sh", "-c", "echo ran"}
	u.Run(args...).Want(t, 125, "needs runsc", "install it")

	testbed.Must(t, os.Chmod(testbed.WriteFile(t, bin+"/runsc", "#!/bin/sh\necho no such platform >&2\nexit 1\n"), 0o755))
	if result := u.Run(args...).Want(t, 125, "no such platform"); result.Stdout != "" {
		t.Errorf("the command ran: %s", result.Stdout)
	}
}
