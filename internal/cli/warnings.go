package cli

import (
	"fmt"
	"slices"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/explain"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// warningRows words what explain would warn of in a manifest that a person is asked
// to agree to, but for what it says of before already. Either may be nil.
func warningRows(before, after *manifest.Manifest) (rows string) {
	d, err := dirs.Find()
	if err != nil || after == nil {
		return ""
	}
	warnings := explain.Warnings(d, after)
	if len(warnings) > 0 && before != nil {
		known := explain.Warnings(d, before)
		warnings = slices.DeleteFunc(warnings, func(w string) bool { return slices.Contains(known, w) })
	}
	for _, warning := range warnings {
		rows += fmt.Sprintf("%-13s%s\n", "warning", text.Line(warning))
	}
	return rows
}
