package schema

import "slices"

// withoutDefaults takes from a tool's required keys those that have a default.
// Zod lists such keys as required, and servers built on it, Playwright's among
// them, fill them in. A policy's schema is held to the letter.
func (k *keywords) withoutDefaults(required []string) []string {
	properties := k.all["properties"]
	if k.strict || len(properties) == 0 || properties[0] != '{' {
		return required
	}
	filledIn := map[string]bool{}
	for property := walk(properties); property.next(); {
		if property.value[0] != '{' {
			continue
		}
		for keyword := walk(property.value); keyword.next(); {
			if string(keyword.key) == "default" {
				filledIn[string(property.key)] = true
			}
		}
	}
	return slices.DeleteFunc(required, func(key string) bool { return filledIn[key] })
}
