//go:build guests

package carried

import "embed"

//go:embed builds/linux-amd64 builds/linux-arm64
var builds embed.FS
