//go:build unix

package program

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAScriptsImportsAreBounded(t *testing.T) {
	for _, n := range []int{64, 65} {
		home := machine(t, append(strings.Split(testbed.Numbered(n, "work/i#.js"), ","), "path/node", "work/s.js: "+testbed.Numbered(n, "require('./i#.js')"))...)
		p, err := Resolve([]string{"node", "s.js"}, filepath.Join(home, "work"))
		testbed.Must(t, err)
		shown := slices.DeleteFunc(p.Runtime, func(path string) bool { return !strings.HasPrefix(path, filepath.Join(home, "work", "i")) })
		if len(shown) != 64 {
			t.Errorf("%d of %d imports are shown", len(shown), n)
		}
	}
}
