// Package doctor finds what this machine really enforces, by trying it.
package doctor

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/backend/native"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/style"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/version"
)

// Status is a check's outcome.
type Status string

// A warning is something weaker than it could be, which a start says or refuses by itself.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Code   string `json:"code,omitempty"`
	Remedy string `json:"remedy,omitempty"`
}

// Report is all findings.
type Report struct {
	Version  string  `json:"version"`
	Platform string  `json:"platform"`
	OK       bool    `json:"ok"`
	Checks   []Check `json:"checks"`
}

// Examine runs every check. configFile may be empty, for the user's own.
func Examine(ctx context.Context, d dirs.Dirs, configFile string) Report {
	checks := slices.Concat(trySandbox(ctx, d), tryLimits(), tryEngines(ctx), tryClusters(ctx, d, configFile), []Check{tryGVisor(ctx, d), tryWASM(ctx, d), tryFilter(), tryAudit(d), tryConfig(configFile)}, tryPolicy(configFile))
	return Report{
		Version: version.String(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Checks: checks,
		OK: !slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Fail }),
	}
}

func failed(name string, err error) Check {
	f := fault.From(err)
	c := Check{Name: name, Status: Fail, Detail: f.Reason, Code: f.Code, Remedy: f.Remedy}
	if binary, err := os.Executable(); err == nil && f.Code == native.CodeAppArmor {
		c.Remedy = native.AppArmorCommand(binary)
	} else if strings.HasSuffix(f.Remedy, "bulkhead doctor") {
		c.Remedy = ""
	}
	return c
}

// tryLimits asks for each limit as a user would who wants the kernel to hold it.
func tryLimits() (checks []Check) {
	for _, limit := range []struct {
		name string
		set  manifest.Limits
	}{
		{"memory", manifest.Limits{Memory: manifest.DefaultMemory}},
		{"cpu", manifest.Limits{CPU: 0.5}},
		{"pids", manifest.Limits{Pids: manifest.DefaultPids}},
	} {
		by, err := native.Backend{}.Check(&manifest.Manifest{Limits: limit.set})
		means := map[string]string{"memory": by.Memory, "cpu": by.CPU, "pids": by.Pids}[limit.name]
		if means == "" {
			return nil // there is no sandbox to limit
		}
		c := Check{Name: limit.name + " limit", Status: OK, Detail: means}
		if err != nil {
			c = failed(c.Name, err)
			c.Status, c.Detail = Warn, means+"; "+c.Detail
		}
		checks = append(checks, c)
	}
	return checks
}

func tryAudit(d dirs.Dirs) Check {
	const name = "audit log"
	log, err := audit.Open(d.Audit())
	if err != nil {
		return failed(name, err)
	}
	defer log.Close()
	f, err := os.CreateTemp(d.Audit(), ".doctor-*")
	if err == nil {
		defer os.Remove(f.Name())
		defer f.Close()
		_, err = f.WriteString("\n")
	}
	if err != nil {
		return failed(name, fault.NoSandbox("state_unwritable", "%w", err).Fix("free some space, or make the folder writable"))
	}
	return Check{Name: name, Status: OK, Detail: d.Audit() + " is writable"}
}

func tryConfig(file string) Check {
	const name = "config"
	caller, err := config.FindCaller()
	if err != nil {
		return failed(name, err)
	}
	if _, err := os.Lstat(caller.Dirs.ConfigFile()); file == "" && os.IsNotExist(err) {
		return Check{Name: name, Status: OK, Detail: "there is none at " + caller.Dirs.ConfigFile() + ", and a command line needs none"}
	}
	cfg, err := config.Load(caller, file)
	if err != nil {
		return failed(name, err)
	}
	return Check{Name: name, Status: OK, Detail: cfg.File + " has no faults"}
}

// String is the report as a table.
func (r Report) String() string { return r.Styled(style.Style{}) }

// Styled is String with each status in colour.
func (r Report) Styled(look style.Style) string {
	paint := map[Status]func(string) string{OK: look.Good, Warn: look.Caution, Fail: look.Bad}
	var b strings.Builder
	fmt.Fprintf(&b, "bulkhead %s on %s\n", r.Version, r.Platform)
	for _, c := range r.Checks {
		fmt.Fprintf(&b, "  %s %-13s %s\n", paint[c.Status](fmt.Sprintf("%-5s", c.Status)), c.Name, strings.ReplaceAll(text.Block(c.Detail), "\n", "\n        "))
		if c.Remedy != "" {
			fmt.Fprintf(&b, "        %s\n", text.Block(c.Remedy))
		}
	}
	return b.String()
}
