package direct

import (
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestRefusedWhereThereIsNoLink(t *testing.T) {
	u := testbed.NewUser(t)
	for _, isolation := range []string{"native", "gvisor"} {
		for _, command := range [][]string{{"exec"}, {"explain"}, {"explain", "--target", "203.0.113.7:7"}} {
			u.Run(slices.Concat(command, []string{"--isolation", isolation, "--network", "direct", "--", "true"})...).
				Want(t, 125, "network.mode: direct", "network.mode: all")
		}
	}
	u.Run("proxy", "--listen", "127.0.0.1:0", "--network", "direct").Want(t, 125, "network.mode: direct")
}

func TestRulesThatPacketsCannotShowAreRefused(t *testing.T) {
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "TOKEN=not-a-real-token", "PATH="+t.TempDir()) // no engine is needed to say so
	for cause, grant := range map[string][]string{
		`rule by name "example.test"`:    {"--allow", "example.test"},
		`rule by name "*.example.test"`:  {"--deny", "*.example.test"},
		`rule by name "db.example.test"`: {"--private", "db.example.test"},
		"URL rule":                       {"--allow", "GET http://10.99.0.7/**"},
		"brokered secret TOKEN":          {"--secret", "TOKEN@203.0.113.7"},
	} {
		u.Run(slices.Concat([]string{"exec", "--isolation", "container", "--image", testbed.BusyBoxImage, "--network", "direct"}, grant, []string{"--", "true"})...).
			Want(t, 125, cause, "allowlist")
	}
}
