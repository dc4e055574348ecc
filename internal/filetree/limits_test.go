package filetree

import (
	"strconv"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestATreeIsTakenAtEachLimitAndRefusedPastIt(t *testing.T) {
	workspace := func() *Tree { return New("/app/scratch", 32<<20) }
	testbed.Limit(t, 32<<20, "quota", func(n int) error { return workspace().Write("f", strings.Repeat("x", n)) })
	testbed.Limit(t, 255, "too long", func(n int) error { return workspace().Write(strings.Repeat("x", n), "") })
	testbed.Limit(t, 4000, "too long", func(n int) error {
		return workspace().Write(strings.Repeat(strings.Repeat("x", 99)+"/", 39)+strings.Repeat("x", n-3900), "")
	})
	for _, add := range []func(*Tree, string) error{
		func(tree *Tree, name string) error { return tree.Write(name, "") },
		func(tree *Tree, name string) error { return tree.Add(name, File{}) },
	} {
		tree := workspace()
		for n := range 9191 {
			testbed.Must(t, add(tree, strconv.Itoa(n)))
		}
		testbed.Limit(t, 9192, "quota", func(n int) error { return add(tree, strconv.Itoa(n)) })
	}
}
