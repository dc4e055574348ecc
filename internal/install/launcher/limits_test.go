package launcher

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAPackageAndASourceAreBounded(t *testing.T) {
	for limit, around := range map[int][2]string{512: {"a@1.0.0-", "b"}, 2048: {"https://a.test/", "/a.tgz"}} {
		testbed.Limit(t, limit, fmt.Sprint("longer than ", limit, " bytes"), func(n int) error {
			_, err := parsePackage(NPM, around[0]+strings.Repeat("a", n-len(around[0]+around[1]))+around[1])
			return err
		})
	}
}
