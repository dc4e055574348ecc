package doctor

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// tryEngines asks each engine that has a client here. It starts no container,
// which would take an image. On Linux none is needed.
func tryEngines(ctx context.Context) (checks []Check) {
	const name = "containers"
	clients, err := engine.Clients()
	if err != nil {
		return []Check{failed(name, err)}
	}
	works := false
	for _, client := range clients {
		switch e, err := engine.Ask(ctx, client); {
		case errors.Is(err, engine.ErrNotInstalled):
		case err != nil:
			f := fault.From(err)
			checks = append(checks, Check{Name: client, Status: Warn, Detail: f.Reason, Code: engine.CodeNone, Remedy: f.Remedy})
		default:
			checks, works = append(checks, describeEngine(e, !works)), true
		}
	}
	switch {
	case works:
		return checks
	case runtime.GOOS == "linux":
		return append(checks, Check{Name: name, Status: OK, Detail: "no engine works here, and only a server with an image needs one"})
	}
	return append(checks, failed(name, fault.NoSandbox(engine.CodeNone, "no container engine works here, and this system has no other sandbox").
		Fix("start Docker or install Podman")))
}

func describeEngine(e *engine.Engine, chosen bool) Check {
	c := Check{Name: e.Client, Status: OK, Detail: e.String() + ", on cgroup " + e.Cgroup}
	if slices.Contains(e.Runtimes, "runsc") {
		c.Detail += ", with gVisor"
	}
	if chosen {
		c.Detail += "; it runs the containers, where a server with a folder in view can make no Unix sockets"
	}
	var loose []string
	for limit, held := range map[string]bool{"memory": e.Memory, "cpu": e.CPU, "pids": e.Pids} {
		if !held {
			loose = append(loose, limit)
		}
	}
	if slices.Sort(loose); loose != nil {
		c.Status, c.Code = Warn, "limit_not_enforced"
		c.Detail += "; it can't limit " + strings.Join(loose, ", ")
		c.Remedy = "give it the cgroup controllers; a rootless engine needs cgroup v2"
	}
	return c
}
