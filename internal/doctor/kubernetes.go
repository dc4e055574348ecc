package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/bulkhead/bulkhead/internal/backend/kubernetes"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/podguest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// tryClusters starts a pod of Bulkhead's own image with each set of Kubernetes
// settings that a server has. If none has any, no cluster is asked.
func tryClusters(ctx context.Context, d dirs.Dirs, configFile string) (checks []Check) {
	caller, err := config.FindCaller()
	if err != nil {
		return nil
	}
	cfg, err := config.Load(caller, configFile)
	if err != nil {
		return nil // tryConfig says why
	}
	names, _ := cfg.Names("")
	tried := map[string]bool{}
	for _, name := range names {
		m, err := cfg.Server(name)
		if err != nil || m.Isolation != manifest.Kubernetes {
			continue
		}
		options := m.Kubernetes
		options.Claims = nil
		if key := fmt.Sprintf("%#v", options); !tried[key] {
			tried[key] = true
			check := Check{Name: "kubernetes", Status: OK, Detail: "a pod starts, fenced and limited"}
			if err := tryPod(ctx, d, options); err != nil {
				check = failed(check.Name, err)
			}
			check.Detail = "with the settings of " + name + ", " + check.Detail
			checks = append(checks, check)
		}
	}
	return checks
}

func tryPod(ctx context.Context, d dirs.Dirs, options manifest.KubernetesOptions) error {
	m := &manifest.Manifest{Name: "doctor", Isolation: manifest.Kubernetes, Kubernetes: options,
		Network: manifest.Network{Mode: manifest.None}, Limits: manifest.Limits{Memory: 256 << 20, CPU: 1}}
	c, err := compartment.Start(ctx, compartment.Host{Dirs: d, Audit: unrecorded{}, Notify: func(string) {}}, compartment.Options{Manifest: m, Throwaway: true,
		Program: program.Program{Image: kubernetes.GuestImage(m), Path: podguest.GuestPath, Args: []string{podguest.GuestPath, podguest.Arg, podguest.Nothing}}})
	if err != nil {
		return err
	}
	defer time.AfterFunc(trialTimeout, c.Kill).Stop()
	if exit := c.Wait(); exit.Status != 0 {
		return fault.NoSandbox("sandbox_failed", "the pod's command ended with %s", exit)
	}
	return nil
}
