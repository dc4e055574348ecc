//go:build full && linux && amd64

package cgroupv2

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// packagedProfile runs the scripts of the .deb and the .rpm where AppArmor 4 can load their profile.
func (c caller) packagedProfile(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(testbed.Root(t), "deploy", "package", name))
		testbed.Must(t, err)
		return quote(string(data))
	}
	const profile, label = "/etc/apparmor.d/bulkhead", "/usr/bin/bulkhead exec -- cat /proc/self/attr/current"
	install, remove := "sh -c "+read("postinstall")+" - configure", "sh -c "+read("preremove")+" - "
	c.m.run(t, "cp /usr/local/bin/bulkhead /usr/bin && mkdir /usr/share/bulkhead && printf %s "+read("apparmor-profile")+" >/usr/share/bulkhead/apparmor-profile").Want(t, 0)

	c.m.run(t, install+" && "+remove+"upgrade").Want(t, 0)
	c.run(t, label).Want(t, 0, "bulkhead (unconfined)")
	c.m.run(t, remove+"remove && test ! -e "+profile).Want(t, 0)
	if r := c.run(t, label).Want(t, 0); r.Stdout != "unconfined\n" {
		t.Errorf("after removal it is %s", r.Stdout)
	}
	c.m.run(t, "echo '# mine' >"+profile+" && "+install+" && "+remove+"0 && cat "+profile).Want(t, 0, "# mine")
}
