package endpoint

import (
	"strings"
	"testing"
)

func TestARequestsHeadersAreBounded(t *testing.T) {
	s := start(t, Config{})
	s.post(initialize, "X-Pad", strings.Repeat("a", maxHeaderBytes-1024)).want(200)
	// net/http allows itself a buffer or two beyond the limit.
	s.post(initialize, "X-Pad", strings.Repeat("a", maxHeaderBytes+12<<10)).want(431)
}
