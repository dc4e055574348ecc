//go:build full

package testbed

import "testing"

var backends = []Backend{
	{Name: "native"},
	{Name: "docker", Engine: "docker"},
	{Name: "podman", Engine: "podman"},
	{Name: "docker-gvisor", Engine: "docker", OwnKernel: true},
	{Name: "gvisor-alone", OwnKernel: true},
}

// A process that is given a cluster tests that alone.
func init() {
	if GivenCluster() != nil {
		backends = []Backend{{Name: "kubernetes", Engine: "kubernetes"}}
	}
}

// prepare returns what gives a user the backend.
func (b Backend) prepare(t *testing.T) func(*User) {
	if b.Engine == "kubernetes" {
		c := SharedCluster(t)
		return func(u *User) {
			u.Flags = PodFlags()
			c.Use(u)
		}
	}
	var flags []string
	if b.OwnKernel {
		Tool(t, "runsc")
		flags = []string{"--isolation", "gvisor"}
	}
	if b.Engine == "" {
		return func(u *User) { u.Flags = flags }
	}
	e := SharedEngine(t, b.Engine)
	flags = append(flags, "--image", e.Need(t, NodeImage))
	return func(u *User) {
		u.Flags = flags
		e.Use(u)
	}
}
