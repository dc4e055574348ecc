package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// editor reads the schema, and then YAML or JSON, with libraries that the parser's checks don't share.
func editor(t *testing.T) (*jsonschema.Schema, func(source string) error) {
	data, err := json.Marshal(Schema())
	testbed.Must(t, err)
	var s jsonschema.Schema
	testbed.Must(t, json.Unmarshal(data, &s))
	resolved, err := s.Resolve(nil)
	testbed.Must(t, err)
	return &s, func(source string) error {
		var v any
		testbed.Must(t, yaml.Unmarshal([]byte(source), &v))
		return resolved.Validate(v)
	}
}

func nested(path []string, value string) string {
	for _, name := range slices.Backward(path) {
		value = fmt.Sprintf("{%q: %s}", name, value)
	}
	return value
}

// places calls visit for each path of keys in the schema, with each form that it may take.
func places(root, s *jsonschema.Schema, path []string, visit func([]string, *jsonschema.Schema)) {
	if s.Ref != "" {
		s = root.Definitions["server"]
	}
	visit(path, s)
	for _, other := range s.AnyOf {
		places(root, other, path, visit)
	}
	for name, member := range s.Properties {
		places(root, member, append(slices.Clip(path), name), visit)
	}
	if s.Properties == nil && s.AdditionalProperties != nil {
		places(root, s.AdditionalProperties, append(slices.Clip(path), "a"), visit)
	}
}

// The parser lists a mapping's keys when it meets an unknown one.
func TestSchemaHasTheParsersKeysAtEveryLevel(t *testing.T) {
	root, validate := editor(t)
	caller, listed, records := newCaller(t), regexp.MustCompile(`"z{30}"; the nearest is "\w+", of (.*)`), 0
	places(root, root, nil, func(path []string, s *jsonschema.Schema) {
		if s.Properties == nil {
			return
		}
		records++
		source := "# YAML\n" + nested(append(slices.Clip(path), strings.Repeat("z", 30)), "1")
		_, err := compile(caller, "/bulkhead.yaml", []byte(source))
		match := listed.FindStringSubmatch(fmt.Sprint(err))
		if match == nil || validate(source) == nil {
			t.Errorf("%s: both must refuse it; the parser says %v", source, err)
			return
		}
		want := strings.Split(match[1], ", ")
		switch strings.Join(path, ".") {
		case "":
			want = append(want, "$schema")
		case kubernetesKey: // known there, to be refused
			want = slices.DeleteFunc(want, func(name string) bool { return name == "claims" })
		}
		if got := slices.Sorted(maps.Keys(s.Properties)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("under %q the schema has %v and the parser %v; see Schema in schema.go", path, got, want)
		}
	})
	if records < 20 {
		t.Fatalf("only %d mappings were compared", records)
	}
}

func TestSchemaAndParserAgreeOnValues(t *testing.T) {
	root, validate := editor(t)
	caller := newCaller(t)
	words := []string{
		`"?"`, `"a"`, `"A"`, `true`, `"Off"`, `0`, `1`, `0.5`, `"7"`, `2000000`, `"1.5 GiB"`, `"256m"`, `"1h 30M"`, `"5/10m"`,
		`"env:A"`, `"example.com"`, `"https://example.com/"`, `{}`, `{"type": "object"}`, `[]`, `["a"]`, `["example.com"]`, `[["a"]]`, `null`,
	}
	seen := map[string]bool{}
	places(root, root, nil, func(path []string, s *jsonschema.Schema) {
		at := strings.Join(path, ".")
		if seen[at] || path == nil || path[0] == "mcpServers" || path[0] == "$schema" {
			return
		}
		seen[at] = true
		// refusal is the parser's for this key alone, without what it lacks or clashes with.
		refusal := func(value string) string {
			source := "# YAML\n" + nested(path, value)
			if path[0] == "servers" && len(path) > 2 {
				doc, _ := parse("", []byte(source))
				d := newDraft(caller, "a")
				d.base, d.inFile = caller.Dir, true
				d.walk(nil, doc.root.get("servers").get("a"), 1)
				return fmt.Sprint(d.problems.err(""))
			}
			_, err := compile(caller, "/bulkhead.yaml", []byte(source))
			lines := strings.Split(fmt.Sprint(err), "\n")
			lines = slices.DeleteFunc(lines, func(l string) bool {
				return !strings.Contains(l, "/bulkhead.yaml:") || strings.Contains(l, "needs the key")
			})
			return strings.Join(lines, "\n")
		}
		// complete adds the keys that the schema requires beside this one.
		complete := func(value string) string {
			var top map[string]any
			testbed.Must(t, json.Unmarshal([]byte(nested(path, value)), &top))
			tenants, _ := top["tenants"].(map[string]any)
			for name, record := range map[string]any{"issuer": top["oidc"], "audience": top["oidc"], "profile": tenants["a"]} {
				if record, ok := record.(map[string]any); ok && name != path[len(path)-1] {
					record[name] = "a"
				}
			}
			data, _ := json.Marshal(top)
			return string(data)
		}
		offered := []string{}
		for _, example := range s.Examples {
			offered = append(offered, fmt.Sprintf("%q", example), strings.ToUpper(fmt.Sprintf("%q", example)))
		}
		for _, value := range slices.Concat(words, offered) {
			why, err := refusal(value), validate(complete(value))
			accepted := why == "" || why == "<nil>"
			switch {
			case value == "null" && (at == "oidc" || at == "tenants.a"): // both refuse it, for the keys that it lacks
			case accepted && err != nil:
				t.Errorf("%s: %s is fine, and the schema refuses it: %v", at, value, err)
			case !accepted && slices.Contains(offered, value):
				t.Errorf("%s: the schema offers %s, and the parser refuses it: %s", at, value, why)
			case !accepted && err == nil && judgedBySchema.MatchString(why) && value != `"7"`:
				t.Errorf("%s: the schema accepts %s, and the parser refuses it: %s", at, value, why)
			}
		}
	})
	for _, k := range keys() {
		if !seen["servers.a."+strings.ReplaceAll(k.path, "*", "a")] {
			t.Errorf("the schema lacks %s", k.path)
		}
	}
	for path := range keyDescriptions() {
		if _, ok := sections()[path]; !ok {
			t.Errorf("%s is described, and is no key", path)
		}
	}
}

// judgedBySchema matches the faults of shape and form.
var judgedBySchema = regexp.MustCompile(`must be a (single|list|mapping)|unknown key|is not (one of|true or|on or|a size|a number|a whole|a duration|a rate|above zero)`)

func TestSchemaAcceptsTheDocsExamples(t *testing.T) {
	root, validate := editor(t)
	pages, _ := filepath.Glob(filepath.Join(testbed.Root(t), "docs", "*.md"))
	blocks, checked := regexp.MustCompile("(?s)```yaml\n(.*?)```"), 0
	for _, page := range append(pages, filepath.Join(testbed.Root(t), "README.md")) {
		data, err := os.ReadFile(page)
		testbed.Must(t, err)
		for _, block := range blocks.FindAllSubmatch(data, -1) {
			var example map[string]any
			if err := yaml.Unmarshal(block[1], &example); err != nil {
				t.Errorf("%s: %v\n%s", page, err, block[1])
			}
			if example["ceilings"] != nil {
				continue // the machine policy's, which has a test of its own
			}
			if example["apiVersion"] != nil || example["resources"] != nil || example["services"] != nil {
				continue // Kubernetes', Kustomize's or Compose's
			}
			// An example is a whole file, or one server's keys, or servers by name.
			keys := slices.Collect(maps.Keys(example))
			var whole any = example
			if !slices.ContainsFunc(keys, func(k string) bool { return root.Properties[k] != nil }) || example["command"] != nil || example["isolation"] != nil {
				if slices.ContainsFunc(keys, func(k string) bool { return slices.Contains(sections()[""].names, k) }) {
					whole = map[string]any{"a": example}
				}
				whole = map[string]any{"servers": whole}
			}
			source, _ := json.Marshal(whole)
			if checked++; validate(string(source)) != nil {
				t.Errorf("%s: %v\n%s", page, validate(string(source)), block[1])
			}
		}
	}
	if checked < 10 {
		t.Fatalf("only %d examples were found", checked)
	}
}
