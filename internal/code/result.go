package code

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// maxOutput bounds each stream of a result, in bytes.
const maxOutput = 256 << 10

// errFailed marks a result as an error, where it speaks for itself.
var errFailed = errors.New("failed")

// answer makes a tool's result. A failure may come with a value or without.
func answer(value any, failure error) wire.Value {
	var blocks []wire.Value
	say := func(words string) {
		blocks = append(blocks, wire.Object(wire.Field("type", wire.String("text")), wire.Field("text", wire.String(words))))
	}
	var structured, isError wire.Value
	if value != nil {
		structured = encode(value)
		say(string(structured))
	}
	if failure != nil {
		if isError = wire.Value("true"); !errors.Is(failure, errFailed) {
			say(text.Cut(text.Block(failure.Error()), 4<<10))
		}
	}
	return wire.Object(wire.Field("content", wire.Array(blocks...)), wire.Field("structuredContent", structured), wire.Field("isError", isError))
}

func encode(value any) wire.Value {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // the values are this package's own
	}
	return bytes.TrimSpace(out.Bytes())
}

// capped keeps the start of a stream, and lets the rest flow away.
type capped struct {
	kept []byte
	cut  bool
}

func (c *capped) Write(p []byte) (int, error) {
	room := maxOutput - len(c.kept)
	c.kept, c.cut = append(c.kept, p[:min(len(p), room)]...), c.cut || len(p) > room
	return len(p), nil
}

// finish returns the stream as inert text, with a mark where it was cut.
func (c *capped) finish() string {
	lines := strings.Split(string(c.kept), "\r\n")
	for i, line := range lines {
		lines[i] = text.Block(line)
	}
	shown := strings.Join(lines, "\r\n")
	if c.cut = c.cut || len(shown) > maxOutput; c.cut {
		return text.Cut(shown, maxOutput) + "\n[output truncated]"
	}
	return shown
}
