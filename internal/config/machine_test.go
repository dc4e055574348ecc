//go:build unix

package config

import (
	"os"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/policy"
)

func TestPolicyFaults(t *testing.T) {
	for body, want := range map[string]string{
		"ceilings:\n":                                                              ":2: ceilings: has no value",
		"ceilings:\n  network:\n    allow:":                                        ":4: ceilings.network.allow: has no value; write []",
		"ceilings: {isolation: [auto]}":                                            "is not one of native",
		"ceilings: {pin: off}":                                                     "is not one of required",
		"ceilings: {network: {allow: ['https://a.test/**']}}":                      "no URLs",
		"ceilings: {network: {alow: []}}":                                          `did you mean "allow"`,
		"ceilings: {network: {allow: [a.test], allow: [b.test]}}":                  "duplicate key",
		"ceilings: {install: {allow: [a.test]}}":                                   "no effect",
		"ceilings: {isolation: [process], filesystem: {read: []}}":                 "process can't be held",
		"ceilings: {filesystem: {read: [srv]}}":                                    "must start with /",
		"ceilings: {filesystem: {read: [~]}}":                                      "a bare ~",
		"ceilings: {filesystem: {read: ['${project}']}}":                           "a variable",
		"servers: {a: {command: x, trust: trusted}}":                               "has no tier",
		"servers: {a: {comand: x}}":                                                `did you mean "command"`,
		"catalog: [{ecosystem: npm, package: a, folders: [null]}]":                 "an item has no value",
		"catalog: [{ecosystem: npm}]":                                              "needs the key package",
		"catalog: [{ecosystem: npm, package: a, secrets: [{name: T, hosts: []}]}]": "needs a host",
		"proxy: socks5://user:hunter2@proxy.test":                                  "must be an http",
		"audit: {protocol: grpc}":                                                  "needs the key endpoint",
		"ca: /nowhere/ca.pem":                                                      "no such file",
	} {
		_, ps := parsePolicy([]byte("version: 1\n" + body))
		if err := ps.err(policy.File); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngave %v\nwant %s", body, err, want)
		}
	}
}

func TestThePolicyInTheDocsIsSound(t *testing.T) {
	page, err := os.ReadFile("../../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	mc, ps := parsePolicy([]byte(strings.Replace(example, "\nca:", "\n#", 1))) // that file is not here
	if err := ps.err(policy.File); err != nil {
		t.Fatal(err)
	}
	if mc.Hosts == nil || !mc.Pin.Set() || mc.Proxy == nil || len(mc.catalog) != 1 || len(mc.shared.servers) != 1 || mc.Audit == nil {
		t.Errorf("it came to %+v", mc.Policy)
	}
}
