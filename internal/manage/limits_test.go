package manage

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/mcpregistry"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func newManager(t *testing.T) *Manager {
	d := dirs.Under(t.TempDir(), "")
	log, err := audit.Open(d.Audit())
	testbed.Must(t, err)
	t.Cleanup(func() { log.Close() })
	return New(t.Context(), Options{Host: compartment.Host{Dirs: d, Audit: log, Notify: func(string) {}}})
}

func TestAToolsArgumentsAreBounded(t *testing.T) {
	testbed.Limit(t, 64<<10, "at most 64 KiB", func(n int) error {
		const start, end = `{"reason":"`, `"}`
		c := exchange.New("tools/call", wire.Object(wire.Field("arguments", wire.Value(start+strings.Repeat("x", n-len(start+end))+end))), nil)
		return (&job{call: c}).arguments(new(widenArguments))
	})
	root := t.TempDir()
	for _, ask := range []func([]string) widenArguments{
		func(values []string) widenArguments { return widenArguments{Reason: "r", Allow: values} },
		func(values []string) widenArguments { return widenArguments{Reason: "r", Read: values} },
		func(values []string) widenArguments { return widenArguments{Reason: "r", Write: values} },
	} {
		testbed.Limit(t, 16, "more than 16 items", func(n int) error {
			_, _, err := ask(slices.Repeat([]string{root}, n)).grants()
			return err
		})
	}
}

func TestServersThatAnAgentConnectsAreBounded(t *testing.T) {
	const name = "io.github.acme/x"
	g, registry := newManager(t), testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	registry.Publish(name, "1.0.0", testbed.NPMPackage("x", "1.0.0", ""))
	server, err := mcpregistry.Client{Registry: config.Registry{URL: registry.URL}, Dirs: g.opts.Host.Dirs}.Get(t.Context(), name)
	testbed.Must(t, err)
	p, err := (&job{Manager: g}).proposeEntry(server, connectArguments{})
	testbed.Must(t, err)
	r := roster{changes: map[string]change{"of the config": {off: true}}}
	connect := func(n int) (err error) {
		r.changes[strconv.Itoa(n)], err = p.edit(r)
		return err
	}
	for n := range 31 {
		testbed.Must(t, connect(n))
	}
	testbed.Limit(t, 32, "32 servers have been connected already; disconnect one", connect)
}

func TestToolsAtWorkAreBounded(t *testing.T) {
	g := newManager(t)
	call := func(int) (refusal error) {
		c := exchange.New("tools/call", wire.Object(), func(m *wire.Message, _ error) { refusal = errors.New(string(m.Bytes())) })
		g.begin(nil, c, tool{name: "slow", run: func(j *job) { <-j.ctx.Done() }})
		return refusal
	}
	for n := range 15 {
		testbed.Must(t, call(n))
	}
	testbed.Limit(t, 16, "16 of the gateway's own tools are at work already; try again", call)
}

func TestWhatAnAgentMayListIsBounded(t *testing.T) {
	g, registry := newManager(t), testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	testbed.WriteFile(t, g.opts.Host.Dirs.ConfigFile(), "registry: "+registry.URL)
	var err error
	g.now.config, err = config.Load(config.Caller{Dirs: g.opts.Host.Dirs, Dir: t.TempDir()}, "")
	testbed.Must(t, err)
	for limit, list := range map[int]func(*job) (any, error){100: (*job).discover, 500: (*job).audit} {
		testbed.Limit(t, limit, fmt.Sprint("from 1 to ", limit), func(n int) error {
			c := exchange.New("tools/call", fmt.Appendf(nil, `{"arguments":{"limit":%d}}`, n), nil)
			_, err := list(&job{Manager: g, ctx: t.Context(), call: c, record: &audit.Record{}})
			return err
		})
	}
}
