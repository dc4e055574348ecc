package install

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// versionParts matches every spelling of a version that PEP 440 allows, in lower case.
var versionParts = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)` +
		`(?:[-_.]?(alpha|a|beta|b|preview|pre|rc|c)[-_.]?(\d*))?` +
		`(?:-(\d+)|[-_.]?(post|rev|r)[-_.]?(\d*))?` +
		`(?:[-_.]?(dev)[-_.]?(\d*))?` +
		`(?:\+([a-z\d]+(?:[-_.][a-z\d]+)*))?$`)
})

// admits reports whether a version meets an exact specifier, such as ==1.2.
// 1.2.0 and 1.2+cpu are 1.2; 1.2rc1 and 1.2.post1 are other releases.
func admits(specifier, version string) bool {
	asked, askedLocal := normalVersion(strings.TrimLeft(specifier, "= "))
	got, gotLocal := normalVersion(version)
	return asked == got && (askedLocal == "" || askedLocal == gotLocal)
}

// normalVersion gives all spellings of a version one form, and leaves other text as it is.
func normalVersion(version string) (public, local string) {
	m := versionParts().FindStringSubmatch(strings.ToLower(strings.TrimSpace(version)))
	if m == nil {
		return version, ""
	}
	epoch, numbers, stage, stageNumber, barePost, post, postNumber, dev, devNumber := m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9]
	for numbers = unpadded(numbers); strings.HasSuffix(numbers, ".0"); {
		numbers = strings.TrimSuffix(numbers, ".0")
	}
	public = fmt.Sprint(unpadded(epoch), "!", numbers)
	if stage != "" {
		public += cmp.Or(map[byte]string{'a': "a", 'b': "b"}[stage[0]], "rc") + unpadded(stageNumber)
	}
	if barePost+post != "" {
		public += ".post" + unpadded(barePost+postNumber)
	}
	if dev != "" {
		public += ".dev" + unpadded(devNumber)
	}
	if m[10] != "" {
		local = unpadded(strings.NewReplacer("-", ".", "_", ".").Replace(m[10]))
	}
	return public, local
}

// unpadded drops the leading zeros of each number between the dots. A missing number is 0.
func unpadded(dotted string) string {
	parts := strings.Split(dotted, ".")
	for i, part := range parts {
		if strings.Trim(part, "0123456789") == "" {
			parts[i] = cmp.Or(strings.TrimLeft(part, "0"), "0")
		}
	}
	return strings.Join(parts, ".")
}
