package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/filetree"
	"github.com/bulkhead/bulkhead/internal/runner"
)

// The kinds of failure, for errors.Is. A missing file is fs.ErrNotExist.
var (
	ErrInvalid          error = kind("invalid") // a fault in the manifest or the command
	ErrUnknownIsolation error = kind(codeUnknownIsolation)
	ErrUnavailable      error = kind("unavailable") // this machine can't enforce the manifest
	ErrNotFound         error = kind("not_found")   // the sandbox has no such program
	ErrTimeout          error = kind("timeout")
	ErrOutOfMemory      error = kind("out_of_memory")
	ErrRolledBack       error = kind("rolled_back") // the command's changes to the files were not kept
	ErrQuota            error = kind("quota")
	ErrOutside          error = kind("outside")
	ErrClosed           error = kind("closed")
)

const codeUnknownIsolation = "unknown_isolation"

type kind string

func (k kind) Error() string { return string(k) }

// Error is the type of every error that this package returns.
type Error struct {
	// Code is stable, in snake_case.
	Code    string
	Message string
	// Remedy is the next step, if one is known.
	Remedy string
	Cause  error

	kind error
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Message
	}
	return e.Message + "\n  " + e.Remedy
}

func (e *Error) Unwrap() error { return e.Cause }

// Is reports whether target is this error's kind.
func (e *Error) Is(target error) bool { return e.kind != nil && target == e.kind }

func newError(kind, cause error, format string, args ...any) *Error {
	return &Error{Code: kind.Error(), Message: fmt.Sprintf(format, args...), Cause: cause, kind: kind}
}

// public words an error of Bulkhead's own.
func public(err error) error {
	if err == nil {
		return nil
	}
	if f, ok := errors.AsType[*fault.Error](err); ok {
		e := &Error{Code: f.Code, Message: f.Reason, Remedy: f.Remedy, Cause: errors.Unwrap(f.Cause), kind: ErrUnavailable}
		if f.Code == codeUnknownIsolation {
			e.kind = ErrUnknownIsolation
		} else if f.Exit == fault.ExitUsage {
			e.kind = ErrInvalid
		}
		return e
	}
	for internal, kind := range map[error]error{
		filetree.ErrOutside: ErrOutside, filetree.ErrQuota: ErrQuota, runner.ErrClosed: ErrClosed, fs.ErrNotExist: kind("not_exist"),
	} {
		if errors.Is(err, internal) {
			return newError(kind, err, "%v", err)
		}
	}
	return newError(kind("failed"), err, "%v", err)
}

// interrupted words an error of the caller's, which it doesn't look into: its chain may have no end.
func interrupted(ctx context.Context, cause error) error {
	e := newError(kind("interrupted"), cause, "stopped: %v", cause)
	if ctx.Err() != nil {
		e.kind = ctx.Err()
	}
	return e
}

// maxCauses bounds a chain that makes up new links as it is followed.
const maxCauses = 64

type jsonError struct {
	Code    string      `json:"code,omitempty"`
	Message string      `json:"message"`
	Remedy  string      `json:"remedy,omitempty"`
	Causes  []jsonError `json:"causes,omitempty"`
	// Cycle marks an error that is among its own causes, and Truncated one whose causes are left out.
	Cycle     bool `json:"cycle,omitempty"`
	Truncated bool `json:"truncated,omitempty"`
}

// MarshalJSON writes code, message, remedy and causes, each cause in the same
// form. One that is among its own causes is marked "cycle" and ends there.
func (e *Error) MarshalJSON() ([]byte, error) {
	budget := maxCauses
	return json.Marshal(describe(e, nil, &budget))
}

func describe(err error, above []error, budget *int) jsonError {
	j := jsonError{Message: err.Error()}
	if e, ok := err.(*Error); ok { //nolint:errorlint // this link alone
		j = jsonError{Code: e.Code, Message: e.Message, Remedy: e.Remedy}
	}
	if j.Cycle = reflect.ValueOf(err).Comparable() && slices.Contains(above, err); j.Cycle {
		return j
	}
	var causes []error
	switch e := err.(type) { //nolint:errorlint // this link alone
	case interface{ Unwrap() error }:
		causes = []error{e.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = e.Unwrap()
	}
	for _, cause := range causes {
		if cause == nil {
			continue
		}
		if *budget--; *budget < 0 {
			j.Truncated = true
			break
		}
		j.Causes = append(j.Causes, describe(cause, append(slices.Clip(above), err), budget))
	}
	return j
}
