//go:build linux && full

package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestPythonLockNamesEveryPlatformsTree(t *testing.T) {
	a, x := setUpPython(t, testbed.RegistryOptions{})
	b := testbed.NewUser(t)
	giveUV(t, b)
	for _, u := range []*testbed.User{a, b} {
		x.use(t, u)
		u.Config("version: 1\nservers: {tool: {command: uvx, args: [tool], tools: {pin: off}}}")
	}
	release := func(name, version, metadata, code string) {
		x.add(name+"-"+version+"-py3-none-any.whl", wheel(name, version, name, metadata, code))
	}
	release("tool", "1.0", "Requires-Dist: dep\nRequires-Dist: for-windows; sys_platform == 'win32'\n", "import dep; dep.main()")
	release("dep", "1.0", "", `print("dep 1.0")`)
	run(a, "lock").Want(t, 0, "as the index lacks what other platforms need")
	release("for_windows", "1.0", "", "pass")
	run(a, "update tool --yes").Want(t, 0, "+ for-windows; sys_platform == 'win32' 1.0")
	data, err := os.ReadFile(filepath.Join(a.Bulkhead, "bulkhead.lock"))
	if lock := string(data); err != nil || strings.Contains(lock, `"platform"`) || strings.Contains(lock, "127.0.0.1") {
		t.Fatal(lock, err)
	}

	release("dep", "2.0", "", `print("dep 2.0")`)
	release("tool", "2.0", "", "pass")
	testbed.WriteFile(t, filepath.Join(b.Bulkhead, "bulkhead.lock"), string(data))
	run(b, "tools tool").Want(t, 1, "dep 1.0") // it prints that, and is no server
	run(b, "update --check tool").Want(t, 0, "available: tool 2.0")
	clearCache(t, b)
	release("dep", "1.0", "", `print("swapped")`)
	run(b, "install").Want(t, 1, "other content")
}
