//go:build unix

package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAConfigIsTakenAtEachLimitAndRefusedPastIt(t *testing.T) {
	const server = "servers: {a: {command: x}}\nprofiles: {p: [a]}\n"
	c := newCaller(t)
	for _, limit := range []struct {
		most   int
		words  string
		source func(n int) string
	}{
		{8 << 20, "larger than 8 MiB", func(n int) string { return server + strings.Repeat("#", n-len(server)) }},
		{100, "100 deep", func(n int) string { return "x-a: &a " + strings.Repeat("[", n) + strings.Repeat("]", n) }},
		{500_000, "more than 500000 values", func(n int) string {
			// The top and its two keys, a list of 1000 values in all, and a list that repeats it; each alias counts too.
			return "x-a: &a [" + strings.Repeat("a,", 999) + "]\nx-b: &b [" + strings.Repeat("*a,", 498) + strings.Repeat("a,", n-499_502) + "]"
		}},
		{16, "at most 16", func(n int) string { return "servers: {a: {command: x, publish: [" + testbed.Numbered(n, "80#") + "]}}" }},
		{10_000, "more than 10000 tenants", func(n int) string { return server + "tenants: {" + testbed.Numbered(n, "t#: {profile: p}") + "}" }},
		{100_000, "from 1 to 100000", func(n int) string {
			return fmt.Sprint(server, "tenants: {t: {profile: p, quota: {sessions: ", n, "}}}")
		}},
		{1_000_000, "from 1 to 1000000", func(n int) string { return fmt.Sprint("servers: {a: {command: x, tools: {rate: ", n, "/s}}}") }},
	} {
		testbed.Limit(t, limit.most, limit.words, func(n int) error {
			_, err := load(t, c, limit.source(n))
			return err
		})
	}
}
