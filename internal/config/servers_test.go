package config

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

func TestWholeEntriesAreInsertedAndDeleted(t *testing.T) {
	const entry = `{"command": "x", "args": ["no", "1.10", "a: b #c"], "env": {"A": ""}, "secrets": {"T": {"from": "keyring:new/T", "expose": true}}}`
	for before, afterwards := range map[string]string{
		"":              "version: 1\nservers:\n",
		"# mine":        "# mine\nversion: 1\nservers:\n",
		"version: 1\n":  "version: 1\nservers:\n",
		"servers: {}\n": "",
		"servers:\r\n    old: # why\r\n        command: y\r\n\r\n# sets\r\nprofiles: {p: [old]}\r\n": "",
		"{\"version\": 1, \"servers\": {\n  \"old\": {\"command\": \"y\"}\n}}":                       "",
	} {
		caller := Caller{Dirs: dirs.Under(t.TempDir(), "/home/me"), Dir: t.TempDir()}
		file := caller.Dirs.ConfigFile()
		if err := os.WriteFile(file, []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		loose, err := NewLoose(caller, "new", []byte(entry), []Grant{{"allow", "a.example:443"}})
		if err == nil {
			err = loose.Insert(t.Context())
		}
		if err != nil {
			t.Fatalf("%q: %v", before, err)
		}
		cfg, err := Load(caller, "")
		if err != nil {
			t.Fatal(err)
		}
		if m, err := cfg.Server("new"); err != nil || !slices.Equal(m.Command, []string{"x", "no", "1.10", "a: b #c"}) || len(m.Network.Allow) != 1 || !m.Secrets["T"].Expose {
			t.Fatalf("%q: %+v, %v", before, m, err)
		}
		if err := loose.Insert(t.Context()); err == nil {
			t.Fatal("a name was given twice")
		}
		if afterwards == "" {
			afterwards = before
		}
		err = Delete(t.Context(), caller, "new")
		if data, _ := os.ReadFile(file); err != nil || string(data) != afterwards {
			t.Errorf("%v: got %q, want %q", err, data, afterwards)
		}
	}
}

func TestOwnEntriesReadOnlyTheVariablesMeantForThem(t *testing.T) {
	t.Setenv("BULKHEAD_ARG_SET", "/given")
	t.Setenv("TOKEN", "ungranted")
	caller := Caller{Dirs: dirs.Under(t.TempDir(), "/home/me"), Dir: t.TempDir()}
	compile := func(entry string) ([]string, error) {
		loose, err := NewLoose(caller, "a", []byte(entry), nil)
		if err != nil {
			t.Fatal(err)
		}
		m, err := loose.Manifest(caller.Dir, nil)
		if err != nil {
			return nil, err
		}
		return m.Command[1:], nil
	}
	got, err := compile(`{"command": "x", "args": ["${env:BULKHEAD_ARG_SET:-no}/a", "${env:BULKHEAD_ARG_UNSET:-${project}}/b", "${env:BULKHEAD_ARG_UNSET:-}", "${env:TOKEN}"]}`)
	if want := []string{"/given/a", caller.Dir + "/b", "", "${env:TOKEN}"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for entry, want := range map[string]string{
		`{"command": "x", "args": ["${env:BULKHEAD_ARG_UNSET}"]}`:                     "is not set",
		`{"command": "x", "filesystem": {"read": ["${env:BULKHEAD_ARG_UNSET}/etc"]}}`: "is not set",
	} {
		if _, err := compile(entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", entry, err)
		}
	}
	if _, err := NewLoose(caller, "a", []byte(`{"command": "x", "args": ["${env:BULKHEAD_ARG_SET}"], "secrets": {"BULKHEAD_ARG_SET": {"hosts": ["a.example"]}}}`), nil); err == nil {
		t.Error("a brokered secret was handed over in an argument")
	}
}
