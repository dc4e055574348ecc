//go:build full

package catalog

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestMemoryKeepsItsGraphBetweenStartsAndAcrossAnUpdate(t *testing.T) {
	t.Parallel()
	u, registry := testbed.NewUser(t), testbed.NewRegistry(t, testbed.RegistryOptions{})
	registry.Use(u)
	registry.PublishSet("core")
	p := proofOf(reference + "memory")
	server := " -- npx -y " + p.pkg
	run(u, "call "+p.tool+" "+p.arguments+server).Want(t, 0, "in its private home")
	run(u, "call read_graph {}"+server).Want(t, 0, marker)

	// The same code, as a later release.
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(testbed.NPM(t, "core"), p.pkg, name))
		testbed.Must(t, err)
		return data
	}
	var release map[string]any
	testbed.Must(t, json.Unmarshal(read("package.json"), &release))
	release["version"] = "3000.0.0"
	data, err := json.Marshal(release)
	testbed.Must(t, err)
	registry.Publish(string(data), map[string]string{"dist/index.js": string(read("dist/index.js"))})
	run(u, "update --yes"+server).Want(t, 0)
	run(u, "explain"+server).Want(t, 0, p.pkg+" 3000.0.0")
	run(u, "call read_graph {}"+server).Want(t, 0, marker)
}

func TestATokenGoesToTheUsersOwnGitLabAlone(t *testing.T) {
	t.Parallel()
	n, registry := isolate(t, "servers")
	if n == nil {
		return
	}
	u, p, hosts := n.User(t), proofOf(reference+"gitlab"), &apis{}
	registry.Use(u)
	p.host, p.env = "git.corp.test", []string{"GITLAB_API_URL=https://git.corp.test/api/v4"}
	n.HTTPS(p.host+":443", hosts)
	prove(t, u, p, hosts)
	run(u, "explain --target git.corp.test:443 -- npx -y "+p.pkg).Want(t, 0)
	run(u, "explain --target gitlab.com:443 -- npx -y "+p.pkg).Want(t, 1)
}
