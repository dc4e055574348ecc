package endpoint

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/transport/header"
)

// accepts reads Accept as RFC 9110 has it: the entry that fits most closely
// decides, and a weight of zero refuses.
func accepts(r *http.Request, mediaType string) bool {
	listed := strings.Join(r.Header.Values("Accept"), ",")
	major, _, _ := strings.Cut(mediaType, "/")
	ranges := []string{"*/*", major + "/*", mediaType}
	closest, accepted := -1, listed == ""
	for entry := range strings.SplitSeq(listed, ",") {
		if fit := slices.Index(ranges, header.MediaType(entry)); fit > closest {
			closest, accepted = fit, !weighsNothing(entry)
		}
	}
	return accepted
}

func weighsNothing(entry string) bool {
	for parameter := range strings.SplitSeq(entry, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(parameter), "="); strings.EqualFold(name, "q") {
			weight, err := strconv.ParseFloat(value, 64)
			return err == nil && weight == 0
		}
	}
	return false
}
