package cli

import (
	"encoding/json"
	"io"
)

// printJSON writes the result of a command that was given --json.
func printJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}
