package doctor

import (
	"cmp"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/policy"
	"github.com/bulkhead/bulkhead/internal/telemetry"
)

// tryPolicy reads the machine policy, and holds each server to it.
func tryPolicy(configFile string) []Check {
	const name = "policy"
	machine, err := config.Machine()
	if err == nil {
		_, err = telemetry.MachineCollector()
	}
	switch {
	case err != nil:
		return []Check{failed(name, err)}
	case !policy.Supported:
		return []Check{{Name: name, Status: OK, Detail: "no machine policy is read on this system"}}
	case !machine.Present:
		return []Check{{Name: name, Status: OK, Detail: "there is none at " + policy.File}}
	}
	var keys []string
	for _, l := range machine.Written {
		keys = append(keys, l.Key)
	}
	checks := []Check{{Name: name, Status: OK, Detail: policy.File + " sets " + cmp.Or(strings.Join(keys, ", "), "nothing")}}
	caller, err := config.FindCaller()
	if err != nil {
		return checks // the config's own check says so
	}
	cfg, err := config.Load(caller, configFile)
	if err != nil {
		return checks
	}
	names, _ := cfg.Names("")
	for _, server := range names {
		if _, err := cfg.Server(server); policy.Exceeded(err) || err != nil && fault.From(err).Code == "name_taken" {
			checks = append(checks, optional(name, "", err))
		}
	}
	return checks
}
