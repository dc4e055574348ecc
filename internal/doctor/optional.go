package doctor

import (
	"context"
	"time"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/filter"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// optional is a finding on what only some manifests ask for, and whose start refuses by itself.
func optional(name, detail string, err error) Check {
	if err == nil {
		return Check{Name: name, Status: OK, Detail: detail}
	}
	c := failed(name, err)
	c.Status = Warn
	return c
}

func tryFilter() Check {
	return optional("direct mode", "the eBPF filter loads; it also needs a rootful engine on this machine, which each start checks", filter.Check())
}

func tryGVisor(ctx context.Context, d dirs.Dirs) Check {
	return optional("gvisor", "runsc alone runs this machine's programs", listUnderGVisor(ctx, d))
}

// listUnderGVisor runs ls, which an old runsc starts and then fails.
func listUnderGVisor(ctx context.Context, d dirs.Dirs) error {
	m := &manifest.Manifest{Name: "doctor", Isolation: manifest.GVisor, Network: manifest.Network{Mode: manifest.None}}
	chosen, err := compartment.Choose(m)
	if err == nil {
		_, err = chosen.Check(m)
	}
	if err != nil {
		return err
	}
	ls, err := program.Resolve([]string{"ls", "/"}, "/")
	if err != nil {
		return err
	}
	c, err := compartment.Start(ctx, compartment.Host{Dirs: d, Audit: unrecorded{}, Notify: func(string) {}}, compartment.Options{Manifest: m, Program: ls, Throwaway: true})
	if err != nil {
		return err
	}
	defer time.AfterFunc(trialTimeout, c.Kill).Stop()
	if exit := c.Wait(); exit.Status != 0 {
		return fault.NoSandbox("old_runsc", "runsc confines, but this machine's ls fails under it (%s), as with Debian 12's runsc", exit).
			Fix("install a current release of runsc; execute_code passes over one from before 2023")
	}
	return nil
}
