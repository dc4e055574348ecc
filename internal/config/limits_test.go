package config

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestServersAndNamesAreBounded(t *testing.T) {
	c := newCaller(t)
	servers := func(entries string) error {
		_, err := load(t, c, "version: 1\nservers: {"+entries+"}")
		return err
	}
	testbed.Limit(t, maxServers, "1000 servers", func(n int) error { return servers(testbed.Numbered(n, "s#: {command: x}")) })
	testbed.Limit(t, maxName, "64", func(n int) error { return servers(strings.Repeat("a", n) + ": {command: x}") })
}
