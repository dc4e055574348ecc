package source

import (
	"regexp"
	"strings"
	"testing"
)

// TestEachTestThatTheManualNamesExists sees to it that those tests are there.
func TestEachLimitNamesItsTest(t *testing.T) {
	_, table, _ := strings.Cut(pages(t)["docs/limits.md"], "|---|---|---|---|\n")
	heading := regexp.MustCompile(`^\| \*\*[^|]+\*\* \| \| \| \|$`)
	row := regexp.MustCompile("^(\\| [^|]+ ){3}\\| `Test[A-Z]\\w+`( †)?(, `Test[A-Z]\\w+`( †)?)* \\|$")
	for line := range strings.SplitSeq(strings.TrimSpace(table), "\n") {
		if !heading.MatchString(line) && !row.MatchString(line) {
			t.Errorf("docs/limits.md: this is not a limit with its value, what happens past it, and its test: %q", line)
		}
	}
}
