package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/program"
)

const (
	// Variable names the one engine to use, for a machine that has both.
	Variable = "BULKHEAD_ENGINE"
	// CodeNone is the code of a machine on which no engine works.
	CodeNone = "no_engine"
)

// Clients lists the programs to try, in order.
func Clients() ([]string, error) {
	switch chosen := os.Getenv(Variable); Kind(chosen) {
	case "":
		return []string{string(Docker), string(Podman)}, nil
	case Docker, Podman:
		return []string{chosen}, nil
	default:
		return nil, fault.Usage("%s is %q", Variable, chosen).Fix("set it to docker or podman, or unset it")
	}
}

// Detect asks each client in turn, and remembers the first whose engine answers.
func Detect(ctx context.Context) (*Engine, error) {
	clients, err := Clients()
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, client := range clients {
		e, err := Ask(ctx, client)
		if err == nil {
			remember(e)
			return e, nil
		}
		reasons = append(reasons, fault.From(err).Reason)
	}
	return nil, fault.NoSandbox(CodeNone, "no container engine works here: %s", strings.Join(reasons, "; ")).
		Fix("start Docker or install Podman, on this machine")
}

// ErrNotInstalled is what Ask wraps if there is no such client.
var ErrNotInstalled = errors.New("is not installed")

// Ask returns the engine behind one client.
func Ask(ctx context.Context, client string) (*Engine, error) {
	e := &Engine{Client: client, Path: locate(client)}
	if e.Path == "" {
		return nil, fmt.Errorf("%s %w", client, ErrNotInstalled)
	}
	elsewhere := fmt.Errorf("%s's engine is on another machine, where this one's files are not", client)
	if !isLocal(e.endpoint(ctx)) {
		return nil, elsewhere
	}
	out, err := e.Output(ctx, "info", "--format", "{{json .}}")
	if err != nil {
		return nil, err
	}
	if err := e.parse(out); err != nil {
		return nil, fmt.Errorf("%s info: %w", client, err)
	}
	// Only its answer shows that Podman's settings choose a connection, or that docker is Podman.
	if e.Service && !isLocal(e.connection(ctx)) {
		return nil, elsewhere
	}
	return e, nil
}

func locate(client string) string {
	path, _ := program.Caller{}.Find(client)
	return path
}

// info is the parts of both engines' answers that matter. Only Podman's has a host.
type info struct {
	ServerVersion, OSType, Architecture, CgroupVersion string
	ServerErrors, SecurityOptions                      []string
	MemoryLimit, CPUCfsQuota, PidsLimit                bool
	Runtimes                                           map[string]struct{}

	Version struct{ Version string }
	Store   struct{ GraphRoot, GraphDriverName string }
	Host    *struct {
		Arch, CgroupVersion string
		CgroupControllers   []string
		ServiceIsRemote     bool
		Security            struct{ Rootless bool }
	}
}

func (e *Engine) parse(data []byte) error {
	var i info
	if err := json.Unmarshal(data, &i); err != nil {
		return errors.New("its answer can't be read")
	}
	if h := i.Host; h != nil {
		e.Kind, e.Version, e.Arch, e.Rootless, e.Cgroup = Podman, i.Version.Version, h.Arch, h.Security.Rootless, h.CgroupVersion
		if e.Service = h.ServiceIsRemote; !e.Service {
			e.ImageIndex = filepath.Join(i.Store.GraphRoot, i.Store.GraphDriverName+"-images", "images.json")
		}
		holds := func(controller string) bool {
			return slices.Contains(h.CgroupControllers, controller) && (!e.Rootless || e.Cgroup == "v2")
		}
		e.Memory, e.CPU, e.Pids = holds("memory"), holds("cpu"), holds("pids")
		return nil
	}
	// With a format, Docker's client succeeds even when no engine answers.
	if i.ServerVersion == "" {
		return errors.New(cmp.Or(strings.Join(i.ServerErrors, "; "), "no engine answered"))
	}
	if i.OSType != "linux" {
		return fmt.Errorf("it runs %s containers; switch it to Linux ones", i.OSType)
	}
	e.Kind, e.Version, e.Cgroup = Docker, i.ServerVersion, "v"+cmp.Or(i.CgroupVersion, "1")
	e.Arch = cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[i.Architecture], i.Architecture)
	e.Rootless, e.Runtimes = slices.Contains(i.SecurityOptions, "name=rootless"), slices.Sorted(maps.Keys(i.Runtimes))
	e.Memory, e.CPU, e.Pids = i.MemoryLimit, i.CPUCfsQuota, i.PidsLimit
	return nil
}
