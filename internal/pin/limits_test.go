package pin

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestChangesThatAwaitApprovalAreBounded(t *testing.T) {
	sized := func(name string, size int) Item {
		start := `{"name":"` + name + `","x":"`
		return Item{Kind: Tool, Name: name, Client: client, Definition: []byte(start + strings.Repeat("x", size-len(start)-2) + `"}`)}
	}
	p := open(t, Store{State: t.TempDir()})
	testbed.Must(t, p.First(tool(`"x":"a"`), Tool))
	hold := func(want int, set ...Item) {
		t.Helper()
		changes := p.Check(set)
		if testbed.Must(t, p.Hold(Page{Tool, client, set, true}, changes)); len(p.filed) != want || len(changes) != len(set) {
			t.Errorf("of %d changes, %d are withheld and %d filed, want %d filed", len(set), len(changes), len(p.filed), want)
		}
	}
	large := sized("a", 8<<20-100)
	hold(2, large, sized("b", 100))
	hold(1, large, sized("b", 101))
	hold(2, sized("a", 100), sized("b", 101))
}
