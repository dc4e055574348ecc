//go:build !guests

package carried

import "embed"

// Without the tag there are none, so a plain go build can't pick up stale ones.
var builds embed.FS
