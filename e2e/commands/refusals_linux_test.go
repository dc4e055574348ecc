package commands

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAHomeThatIsARepositoryIsNotGrantedForCommits(t *testing.T) {
	u := testbed.NewUser(t)
	project := filepath.Join(u.Home, "project")
	for _, dir := range []string{u.Home, project} {
		testbed.Finish(t, exec.Command(testbed.Tool(t, "git"), "init", "--quiet", dir)).Want(t, 0)
	}
	u.Run("exec", "--git", project, "--", "true").Want(t, 0)
	u.Run("exec", "--git", u.Home, "--", "true").Want(t, 2, "dot-files")
}
