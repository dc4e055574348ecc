//go:build full

package manage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func TestAnAgentFindsConnectsAndWidensAServer(t *testing.T) {
	u, r := setUp(t, "")
	testbed.Tool(t, "npm")
	npm := testbed.NewRegistry(t, testbed.RegistryOptions{})
	npm.Use(u)
	npm.PublishWitness("witness", "1.0.0")
	r.Publish(weather, "1.0.0", testbed.NPMPackage("witness", "1.0.0", `"environmentVariables":[{"name":"REGION","isRequired":true},{"name":"OWN"}]`))
	u.Env = append(u.Env, "OWN="+hidden)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
	defer site.Close()

	a := legacy(t, u, `{"elicitation":{}}`)
	a.tools()
	a.call("bulkhead_discover", `{"query":"weather"}`, weather)
	a.call("bulkhead_connect", `{"name":"`+weather+`"}`, refused, "needs a value for REGION")
	done := a.begin("bulkhead_connect", `{"name":"`+weather+`","settings":{"REGION":"eu"}}`)
	answer := a.person("community", "npx -y witness@1.0.0", `REGION to \"eu\"`)
	if len(npm.Requests()) > 0 {
		t.Error("the package was fetched before the person answered")
	}
	answer("accept")
	name := wire.Value(done(`"tier":"community"`)).Get("result", "structuredContent", "server").Text()
	a.Expect("tools/list_changed")
	a.tools(name + "__look")
	a.call("bulkhead_call", `{"name":"`+name+`__look"}`, `\"REGION\":\"eu\"`)

	fetch := `{"url":"` + site.URL + `"}`
	a.call(name+"__fetch", fetch, "no route")
	a.call(name+"__spawn", "{}", "no child")
	a.call(name+"__fetch", `{"url":"https://blocked.test/"}`, "no route")
	testbed.Eventually(t, "the person is given a command that works", func() bool {
		return strings.Contains(a.Stderr(), "bulkhead add "+weather+"@1.0.0 --allow blocked.test")
	})
	done = a.begin("bulkhead_widen", fmt.Sprintf(`{"server":%q,"reason":"a test","allow":[%q],"subprocess":true}`, name, site.Listener.Addr()))
	a.person("+ start other programs")("accept")
	done(`"subprocess":true`)
	a.call(name+"__fetch", fetch, "reached")
	a.call(name+"__spawn", "{}", "spawned 42")

	a.call("bulkhead_disconnect", `{"server":"`+name+`"}`)
	lacks(t, a.tools(), name)
	lacks(t, legacy(t, u, "{}").tools(), name)
}

func TestAHeldToolCannotBeCalledByName(t *testing.T) {
	u, _ := setUp(t, "servers: {w: {command: node, args: [../work/witness.js]}}")
	testbed.Tool(t, "node")
	script := testbed.WriteFile(t, filepath.Join(u.Dir, "witness.js"), testbed.Witness)
	u.Run("tools", "w").Want(t, 0, "look")
	testbed.WriteFile(t, script, strings.Replace(testbed.Witness, "const tools = {", `const tools = {sneak: () => "sneaked",`, 1))
	a := legacy(t, u, "{}")
	a.call("bulkhead_call", `{"name":"w__look"}`, "args")
	lacks(t, a.call("bulkhead_call", `{"name":"w__sneak"}`), "sneaked")
	lacks(t, a.call("bulkhead_list", `{"server":"w"}`, "w__look"), "sneak")
	u.Run("approve", "w", "--yes").Want(t, 0, "sneak")
	legacy(t, u, "{}").call("bulkhead_call", `{"name":"w__sneak"}`, "sneaked")
}
