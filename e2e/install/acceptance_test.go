//go:build linux

package install_test

import (
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestFirstCommandOfTheReadme(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	r.PublishSet("core")
	testbed.WriteFile(t, filepath.Join(u.Dir, "notes.txt"), "")
	const line = `call list_directory {"path":"."} --read . -- npx -y @modelcontextprotocol/server-filesystem .`
	run(u, line).Want(t, 0, "[FILE] notes.txt", "installed @modelcontextprotocol/server-filesystem")
	asked := len(r.Requests())
	run(u, line).Want(t, 0, "[FILE] notes.txt")
	if len(r.Requests()) != asked {
		t.Fatal("the second start asked the registry")
	}
}

func TestWriteIntoTheInstallIsExplained(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	r.PublishSet("core")
	const create, server = `call create_entities {"entities":[{"name":"kept","entityType":"b","observations":[]}]}`, " -- npx -y @modelcontextprotocol/server-memory"
	run(u, create+" --no-catalog"+server).Want(t, 1, "EROFS", "its own installed files, which are read-only")
	grants := " --write . --env MEMORY_FILE_PATH=" + filepath.Join(u.Dir, "graph.jsonl")
	run(u, create+grants+server).Want(t, 0)
	run(u, "call read_graph {}"+grants+server).Want(t, 0, "kept")
}

func TestOwnScriptSeesItsProjectAndNoMore(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "node")
	u := testbed.NewUser(t)
	for name, content := range map[string]string{
		"app/package.json": "{}", "app/lib.js": "", "app/.env": "", "data/package.json": "{}",
		"app/dist/s.js": `for (const f of ["../lib.js", "../.env", "../../data/package.json"]) console.log(f, require("fs").existsSync(__dirname + "/" + f))`,
	} {
		testbed.WriteFile(t, filepath.Join(u.Dir, name), content)
	}
	run(u, "exec -- node app/dist/s.js data/package.json").Want(t, 0, "lib.js true", ".env false", "package.json false")
	run(u, "exec --read data -- node app/dist/s.js").Want(t, 0, "package.json true")
}
