package testbed

import (
	"strconv"
	"strings"
	"testing"
)

// Limit wants try to pass at the limit, and to fail one past it with an error that holds words.
func Limit(t testing.TB, limit int, words string, try func(n int) error) {
	t.Helper()
	if err := try(limit); err != nil {
		t.Errorf("at the limit of %d: %.300v", limit, err)
	}
	if err := try(limit + 1); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("past the limit of %d: %.300v, want %q", limit, err, words)
	}
}

// Numbered joins n copies of item with commas. Each has its number in place of #.
func Numbered(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", strconv.Itoa(i))
	}
	return strings.Join(items, ",")
}
