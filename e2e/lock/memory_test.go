//go:build linux && full

package lock_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestRealServerMemoryKeepsItsGraphAcrossAnUpdate(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "npm")
	const name = "@modelcontextprotocol/server-memory"
	const create = `call create_entities {"entities":[{"name":"kept","entityType":"b","observations":[]}]}`
	m := newMember(t, `memory: {command: npx, args: [-y, "`+name+`"]}`)
	r := testbed.NewRegistry(t, testbed.RegistryOptions{})
	r.Use(m.User)
	r.PublishSet("core")
	// A home belongs to a server's name, or else to its command line.
	both := func(words, want string) {
		t.Helper()
		m.run(words+" memory").Want(t, 0, want)
		m.Run(strings.Fields(words+" -- npx -y "+name)...).Want(t, 0, want)
	}
	both(create, "kept")

	// The next release is the same code under another number.
	read := func(file string) []byte {
		data, err := os.ReadFile(filepath.Join(testbed.NPM(t, "core"), name, file))
		testbed.Must(t, err)
		return data
	}
	var next map[string]any
	testbed.Must(t, json.Unmarshal(read("package.json"), &next))
	next["version"] = "9999.1.1"
	description, _ := json.Marshal(next)
	r.Publish(string(description), map[string]string{"dist/index.js": string(read("dist/index.js"))})

	m.Run("update", "--yes", "--", "npx", "-y", name).Want(t, 0, "-> 9999.1.1", "updated")
	both("install", "9999.1.1")
	both("call read_graph {}", "kept")
}
