package cli

import (
	"errors"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// recordRefusal puts a start that will not happen on the log.
func recordRefusal(log audit.Recorder, server string, err error) {
	f := fault.From(err)
	if err := log.Record(audit.Record{Server: server, Event: audit.Disconnect, Code: f.Code, Reason: f.Reason, Remedy: f.Remedy}); err != nil {
		warn(server + ": " + err.Error())
	}
}

// recordExcess does so if err is a ceiling's refusal of a manifest.
func recordExcess(log audit.Recorder, err error) {
	if excess, ok := errors.AsType[config.Excess](err); ok {
		recordRefusal(log, excess.Server, err)
	}
}

// unstarted is recordExcess for a command that has not opened the log yet. It returns err.
func unstarted(err error) error {
	if _, ok := errors.AsType[config.Excess](err); !ok {
		return err
	}
	host, openErr := openHost()
	if openErr != nil {
		warn(openErr.Error())
	}
	if host.Audit != nil {
		recordExcess(host.Audit, err)
	}
	return err
}
