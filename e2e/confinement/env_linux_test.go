package confinement

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyNamedVariablesPass(t *testing.T) {
	each(t, func(w *world) {
		w.Env = append(w.Env, "TOKEN="+canary, "LC_TOKEN="+canary, "LANG=C.UTF-8", "TERM=() { :; }; true", "FUNCTION=() { :; }")
		names := func(grants ...string) string {
			var found []string
			for _, pair := range strings.Fields(w.allows(grants, "env").Stdout) {
				name, _, _ := strings.Cut(pair, "=")
				found = append(found, name)
			}
			slices.Sort(found)
			return strings.Join(found, " ")
		}
		for want, got := range map[string]string{
			"HOME LANG PATH":             names("--env", "FUNCTION", "--env", "UNSET"),
			"GIVEN HOME LANG PATH TOKEN": names("--env", "TOKEN", "--env", "GIVEN=a=b"),
			"TOKEN":                      names("--no-inherit-defaults", "--env", "TOKEN"),
		} {
			if got != want {
				w.Errorf("the server has %q, want %q", got, want)
			}
		}
	})
}

func TestWithheldVariablesAreNotInProc(t *testing.T) {
	each(t, func(w *world) {
		w.Env = append(w.Env, "TOKEN="+canary)
		w.lacks(w.allows(nil, "snoop", "environ", "+", "snoop", "cmdline").Want(w, 0, "PATH=").Stdout, canary)
		w.allows(flags("--env", "TOKEN"), "snoop", "environ").Want(w, 0, canary)
	})
}
