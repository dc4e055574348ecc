package catalog

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

var update = flag.Bool("update", false, "rewrite the table in docs/catalog.md")

const tableHead = "| Package | Tested | Secret | Hosts | Also | Call that succeeds |\n|---|---|---|---|---|---|\n"

func TestCompatibilityTableIsThatOfTheTests(t *testing.T) {
	versions := struct{ Dependencies map[string]string }{}
	for _, set := range []string{"servers", "catalog"} {
		data, err := os.ReadFile(filepath.Join(testbed.Root(t), "testdata", "npm", set, "package.json"))
		testbed.Must(t, err)
		testbed.Must(t, json.Unmarshal(data, &versions))
	}
	table := tableHead
	for _, e := range catalog.Builtin() {
		p, version := proofOf(e.Package), versions.Dependencies[e.Package]
		if p.tool == "" || version == "" || len(e.Secrets) > 0 && !slices.Contains(e.Secrets[0].Hosts, p.host) {
			t.Errorf("%s lacks a proof, a pinned version, or a test host for its secret", e.Package)
		}
		table += row(e, version, p)
	}
	if len(proofs()) != len(catalog.Builtin()) {
		t.Error("there is a proof with no entry")
	}

	file := filepath.Join(testbed.Root(t), "docs", "catalog.md")
	data, err := os.ReadFile(file)
	testbed.Must(t, err)
	before, rest, found := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), tableHead)
	_, after, _ := strings.Cut("\n"+rest, "\n\n")
	if want := before + table + "\n" + after; found && *update {
		testbed.WriteFile(t, file, want)
	} else if !found || want != before+tableHead+rest {
		t.Error("the table in docs/catalog.md is stale; run: go test ./e2e/catalog -run Table -update")
	}
}

func row(e catalog.Entry, version string, p proof) string {
	var secrets, also []string
	for _, s := range e.Secrets {
		secrets = append(secrets, "`"+s.Name+"`")
	}
	secret := strings.Join(secrets, " or ")
	if secret != "" && !slices.ContainsFunc(e.Secrets, func(s catalog.Secret) bool { return s.Required }) {
		secret += ", if set"
	}
	for _, s := range e.Settings {
		switch {
		case s.Required:
			also = append(also, "needs `"+s.Name+"`")
		case s.Address:
			also = append(also, "follows `"+s.Name+"`")
		}
	}
	for _, f := range e.Folders {
		which := "its arguments"
		if f.Flag != "" {
			which = "`" + f.Flag + "`"
		}
		also = append(also, map[bool]string{true: "writes ", false: "reads "}[f.Write]+which)
	}
	hosts := strings.Join(e.AllHosts(), ", ")
	if e.AnyHost {
		hosts = "every outside host"
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s | %s | `%s` |\n", e.Package, version, secret, hosts, strings.Join(also, ", "), p.tool)
}
