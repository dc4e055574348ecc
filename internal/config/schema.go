package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Schema describes the config file to editors, in draft 7, which all of them read.
// A server's keys come from the parser's table. It holds keys, shapes and the forms
// of single values; what takes two keys or the machine to judge is the parser's alone.
func Schema() map[string]any {
	servers := mapOf(form{"$ref": "#/definitions/server"})
	servers["propertyNames"] = form{"pattern": `^[A-Za-z0-9_]([A-Za-z0-9_.-]*[A-Za-z0-9_])?$`, "maxLength": maxName}
	quota := recordOf(map[string]form{"calls": rateForm(), "requests": countForm(mostInQuota), "sessions": countForm(mostInQuota), "sandboxes": countForm(mostInQuota)})
	cluster := keyForm(kubernetesKey)
	delete(cluster["properties"].(map[string]form), "claims") // a grant, so a server's alone

	top := map[string]form{
		"$schema":     textForm(),
		"version":     {"enum": []any{version, "1"}},
		"servers":     servers,
		"mcpServers":  maps.Clone(servers),
		"profiles":    mapOf(either(form{"type": "array", "items": textForm()}, textForm())),
		"images":      recordOf(texts(nil, "node", "python")),
		kubernetesKey: cluster,
		"registry":    either(recordOf(texts(nil, "url", "token", "ca")), form{"type": "string"}),
		"trust": recordOf(map[string]form{
			"verified": oneOrMany(textForm()), "trusted": oneOrMany(textForm()),
			"isolation": choiceForm(string(manifest.Container), string(manifest.GVisor)),
		}),
		"tenants": mapOf(recordOf(texts(map[string]form{"tokens": mapOf(textForm()), "quota": quota}, "profile", "subject"), "profile")),
		"oidc": recordOf(texts(map[string]form{"scopes": oneOrMany(textForm()), "groups": mapOf(textForm()), "quota": quota},
			"issuer", "audience", "resource", "subject_claim", "groups_claim", "ca"), "issuer", "audience"),
	}
	for name, about := range topDescriptions() {
		top[name]["description"] = about
	}
	root := recordOf(top)
	maps.Copy(root, form{
		"$schema":           "http://json-schema.org/draft-07/schema#",
		"title":             "Bulkhead's config",
		"patternProperties": form{"^x-": form{"description": "YAML anchors for entries to share."}},
		"definitions":       form{"server": keyForm("")},
	})
	return root
}

// texts adds members that take any single value.
func texts(others map[string]form, names ...string) map[string]form {
	members := map[string]form{}
	maps.Copy(members, others)
	for _, name := range names {
		members[name] = textForm()
	}
	return members
}

// keyForm is the form of what a server's entry holds at path. It follows draft.walk.
func keyForm(path string) form {
	s := sections()[path]
	var forms []form
	if s.value != nil {
		forms = append(forms, s.value.shaped())
	}
	if slices.Contains(s.names, "*") {
		forms = append(forms, mapOf(keyForm(path+".*")))
	} else if s.names != nil {
		members := map[string]form{}
		for _, name := range s.names {
			members[name] = keyForm(strings.TrimPrefix(path+"."+name, "."))
		}
		forms = append(forms, recordOf(members))
	}
	if s.value != nil && s.names != nil {
		forms[1]["type"] = "object"
	}
	f := either(forms...)
	if about := describeKey(path); about != "" {
		f["description"] = about
	}
	return f
}

func (k key) shaped() form {
	// In a list, ~ and null are text.
	items := func() form { return listOf(either(k.form(), form{"type": "null"})) }
	switch k.shape {
	case one:
		return k.form()
	case many:
		return either(items(), k.form())
	case words:
		return items()
	case tree:
		return form{"type": []string{"object", "boolean"}}
	}
	return form{}
}
