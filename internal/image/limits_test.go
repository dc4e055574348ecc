package image

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAReferenceIsBounded(t *testing.T) {
	testbed.Limit(t, maxRef, "512 bytes", func(n int) error { return CheckRef("a:" + strings.Repeat("1", n-2)) })
}
