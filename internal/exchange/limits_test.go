package exchange

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// pager lists pages of the given size, each with one item.
type pager struct{ left, size int }

func (p *pager) Notify(*wire.Message) {}

func (p *pager) Call(c *Call) {
	page := `{"tools":[1]`
	if p.left--; p.left > 0 {
		page += fmt.Sprintf(`,"nextCursor":"%d"`, p.left)
	}
	c.Answer(wire.Value(page + strings.Repeat(" ", max(0, p.size-len(page)-1)) + "}"))
}

func TestAListIsBoundedInPagesAndBytes(t *testing.T) {
	list := func(pages, size int) error {
		items, err := List(t.Context(), &pager{pages, size}, "tools/list", "tools", nil)
		if err == nil && len(items) != pages {
			t.Errorf("%d items of %d", len(items), pages)
		}
		return err
	}
	testbed.Limit(t, maxPages, "10000 pages", func(n int) error { return list(n, 0) })
	testbed.Limit(t, maxListSize>>20, "32 MiB", func(n int) error { return list(n, 1<<20) })
}

func TestOpenRequestsAreBounded(t *testing.T) {
	in, said := NewInbox(3), ""
	accept := func(id wire.ID) *Call {
		return in.Accept(wire.NewRequest(id, "m", nil), func(m *wire.Message) { said = string(m.Bytes()) })
	}
	first := accept("1")
	if accept("2") == nil || accept("3") == nil || accept("4") != nil || !strings.Contains(said, "3 requests are open") {
		t.Fatalf("past the limit: %s", said)
	}
	if first.Answer(wire.Value("{}")); accept("4") == nil {
		t.Errorf("an answer freed no place: %s", said)
	}
}
