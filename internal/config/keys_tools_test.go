package config

import (
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func toolsOf(t *testing.T, tools string) *manifest.Manifest {
	t.Helper()
	return mustServer(t, mustLoad(t, newCaller(t), "servers: {a: {command: x, tools: "+tools+"}}"), "a")
}

func TestToolKeys(t *testing.T) {
	equal(t, toolsOf(t, `{deny: a.b, rate: 5 / 10m, rules: {a.b: {rate: 1/day, arguments: {enum: [1, "1", 1.50, True, "true", null, no, 12345678901234567890123]}}}}`).Tools, manifest.Tools{
		Deny: []string{"a.b"}, Rate: manifest.Rate{Calls: 5, Per: 10 * time.Minute},
		Rules: []manifest.ToolRule{{
			Match: "a.b", Rate: manifest.Rate{Calls: 1, Per: 24 * time.Hour},
			Arguments: []byte(`{"enum":[1,"1",1.50,true,"true",null,"no",12345678901234567890123]}`),
		}},
	})
	for tools, want := range map[string]string{
		`{deny: "a, b"}`:                           "several names go in a list",
		`{rate: 5}`:                                "is not a rate",
		`{rate: 0/s}`:                              "above zero",
		`{rules: {"a?": {rate: 1/s}}}`:             "* is the only wildcard",
		`{rules: {a: {aprove: always}}}`:           `did you mean "approve"`,
		`{rules: {a: {arguments: }}}`:              "a schema must be",
		`{rules: {a: {arguments: {const: 0755}}}}`: "no plain number",
		`{rules: {a: {arguments: {requird: []}}}}`: "not a keyword",
	} {
		_, err := load(t, newCaller(t), "servers: {a: {command: x, tools: "+tools+"}}")
		refused(t, err, want)
	}
}

func TestWhichToolsAreOffered(t *testing.T) {
	for tools, offered := range map[string]map[string]bool{
		`{}`:          {"a": true},
		`{allow: []}`: {"a": false},
		`{allow: }`:   {"a": false},
		`{allow: [get_*, "a*b*a"], deny: ["*_key"]}`: {
			"get_": true, "aba": true, "ab": false, "Get_a": false, "forget_a": false, "get_key": false, "get_KEY": false, "get_\u212aey\u200b ": false,
		},
	} {
		m := toolsOf(t, tools)
		for tool, want := range offered {
			equal(t, []any{tools, tool, m.Tools.Offers(tool)}, []any{tools, tool, want})
		}
	}
}

func TestTheMostSpecificRuleDecidesOnApproval(t *testing.T) {
	m := toolsOf(t, `{rules: {"*": {approve: always}, get_*: {approve: never}, "*_key": {approve: once}, get_x: {approve: always}}}`)
	for tool, want := range map[string]manifest.Approve{"put": "always", "get_a": "never", "GET_a": "always", "get_key": "once", "get_x": "always", "get_X": "always"} {
		equal(t, []any{tool, m.Tools.ApproveFor(tool)}, []any{tool, want})
	}
}

func TestAnEditOfToolsRestartsNothingUnlessItMust(t *testing.T) {
	old := toolsOf(t, `{deny: a}`)
	for want, tools := range map[manifest.Difference]manifest.Tools{manifest.Same: old.Tools, manifest.ToolsOnly: {}, manifest.Different: {Unpinned: true},
		manifest.NetworkOnly: {Rules: []manifest.ToolRule{{Match: "a", Network: []string{"example.com"}}}}} {
		next := *old
		next.Tools = tools
		equal(t, old.Compare(&next), want)
	}
}
