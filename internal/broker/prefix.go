package broker

import "strings"

// HasPublicPrefix reports whether value starts as some service's tokens do.
func HasPublicPrefix(value string) bool {
	for p := range strings.FieldsSeq(publicPrefixes) {
		if strings.HasPrefix(value, p) {
			return true
		}
	}
	return false
}
