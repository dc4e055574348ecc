package exchange

import (
	"context"
	"fmt"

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
	for range maxPages {
		result, err := Do(ctx, p, method, params)
		if err != nil {
			return nil, err
		}
		if size += len(result); size > maxListSize {
			return nil, fmt.Errorf("the answer to %s is larger than %d MiB", method, maxListSize>>20)
		}
		for item := range result.Get(key).Items() {
			items = append(items, item)
		}
		cursor := result.Get("nextCursor")
		if !cursor.Present() || seen[string(cursor)] || string(cursor) == `""` {
			return items, nil
		}
		seen[string(cursor)] = true
		params = params.With(cursor, "cursor")
	}
	return nil, fmt.Errorf("the answer to %s has more than %d pages", method, maxPages)
}
