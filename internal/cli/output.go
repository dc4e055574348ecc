package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/bulkhead/bulkhead/internal/style"
	"github.com/bulkhead/bulkhead/internal/text"
)

// printJSON writes the result of a command that was given --json, with nothing in it that a terminal would act on.
func printJSON(w io.Writer, v any) error {
	var plain, inert strings.Builder
	enc := json.NewEncoder(&plain)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(v); err != nil {
		return err
	}
	for line := range strings.Lines(plain.String()) {
		inert.WriteString(text.JSON(line) + "\n")
	}
	_, err := io.WriteString(w, inert.String())
	return err
}

// printOutcome writes data for --json, and else words.
func printOutcome(w io.Writer, asJSON bool, words string, data any) error {
	if asJSON {
		return printJSON(w, data)
	}
	_, err := io.WriteString(w, words)
	return err
}

// printReport is printOutcome for a report that words itself.
func printReport(report fmt.Stringer, asJSON bool) error {
	if asJSON {
		return printJSON(os.Stdout, report)
	}
	words := report.String()
	if r, ok := report.(interface{ Styled(style.Style) string }); ok {
		words = r.Styled(style.For(os.Stdout))
	}
	_, err := fmt.Print(words)
	return err
}
