//go:build full

package policy

import (
	"regexp"
	"testing"
)

func TestDoctorKnowsThePolicy(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	w.Config("servers: {wide: {command: 'true', network: {allow: [other.test]}}}\n")
	w.Policy(v1 + "ceilings: {network: {allow: []}, filesystem: {read: []}}\n")
	r := w.Run("doctor")
	for _, want := range []string{`ok +policy +/etc/bulkhead/policy.yaml sets ceilings.network.allow`, `warn +policy +wide: network.allow other.test is refused`, `ok +network rules`} {
		if !regexp.MustCompile(want).MatchString(r.Stdout) {
			t.Errorf("nothing matches %s:\n%s", want, r.Stdout)
		}
	}
	w.Policy("version: 2\n")
	w.Run("doctor").Want(t, 1, "reads only version 1")
}
