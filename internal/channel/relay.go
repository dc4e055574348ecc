package channel

import "io"

// Relay copies one of a command's streams to its end, and closes both sides.
func Relay(to io.WriteCloser, from io.ReadCloser) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 64<<10))
	to.Close()
	from.Close()
}
