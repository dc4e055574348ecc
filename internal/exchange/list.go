package exchange

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bulkhead/bulkhead/internal/wire"
)

// The limits on one list of one server.
const (
	maxPages    = 10000
	maxListSize = 32 << 20
)

// List follows a list's pages and returns the items under key. Params, which may
// be nil, go with each request.
func List(ctx context.Context, p Peer, method, key string, params wire.Value) ([]wire.Value, error) {
	var items []wire.Value
	size, seen := 0, map[string]bool{}
	// An empty cursor is as good as any. Some servers end a list with one, and then
	// refuse it or start again.
	afterEmpty := false
	for range maxPages {
		result, err := Do(ctx, p, method, params)
		if _, refused := errors.AsType[*Error](err); refused && afterEmpty {
			return items, nil
		} else if err != nil {
			return nil, err
		}
		if size += len(result); size > maxListSize {
			return nil, fmt.Errorf("the answer to %s is larger than %d MiB", method, maxListSize>>20)
		}
		page := slices.Collect(result.Get(key).Items())
		if afterEmpty && len(page) > 0 && slices.ContainsFunc(items, func(item wire.Value) bool { return bytes.Equal(item, page[0]) }) {
			return items, nil
		}
		items = append(items, page...)
		cursor := result.Get("nextCursor")
		if !cursor.Present() || seen[string(cursor)] {
			return items, nil
		}
		seen[string(cursor)], afterEmpty = true, string(cursor) == `""`
		params = params.With(cursor, "cursor")
	}
	return nil, fmt.Errorf("the answer to %s has more than %d pages", method, maxPages)
}
