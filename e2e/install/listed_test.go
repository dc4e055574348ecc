//go:build linux && full

package install_test

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAPythonPackageFromTheMCPRegistry(t *testing.T) {
	u, x := setUpPython(t, testbed.RegistryOptions{})
	x.use(t, u)
	x.add("hello_tool-1.1-py3-none-any.whl", wheel("hello_tool", "1.1", "hello", "", `print("ran 1.1", *sys.argv[1:], file=sys.stderr)`))
	x.add("hello_tool-2.0-py3-none-any.whl", wheel("hello_tool", "2.0", "hello", "", `print("ran 2.0", file=sys.stderr)`))
	r := testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	r.Publish("org.example/hello", "1.1.0", `"packages":[{"registryType":"pypi","registryBaseUrl":"https://pypi.org","identifier":"hello-tool","version":"1.1",
		"transport":{"type":"stdio"},"packageArguments":[{"type":"named","name":"--with","value":"its-own"}]}]`)
	run(u, "add --yes --registry "+r.URL+" org.example/hello").Want(t, 0, "uvx hello-tool@1.1")
	// It is no MCP server, so it ends at once.
	run(u, "tools hello").Want(t, 1, "ran 1.1 --with its-own")
}
