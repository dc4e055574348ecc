// Package fault carries a refusal's code, reason and remedy, so that the
// terminal, the client and the audit log all say the same thing.
package fault

import (
	"errors"
	"fmt"
)

// Exit statuses of the command line.
const (
	ExitFailed    = 1
	ExitUsage     = 2
	ExitTimeout   = 124
	ExitNoSandbox = 125
	ExitNotFound  = 127
)

// Error is a refusal or failure that a person can act on.
type Error struct {
	Code   string `json:"code"`             // stable, in snake_case
	Reason string `json:"reason"`           // what happened and why, in lower case
	Remedy string `json:"remedy,omitempty"` // the next step
	Exit   int    `json:"-"`
	Cause  error  `json:"-"`
}

// New formats the reason as fmt.Errorf does, %w included.
func New(exit int, code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Reason: err.Error(), Exit: exit, Cause: err}
}

// Usage reports a fault in the command line or the config.
func Usage(format string, args ...any) *Error {
	return New(ExitUsage, "usage", format, args...)
}

// NoSandbox reports that a restriction can't be enforced, so nothing starts.
func NoSandbox(code, format string, args ...any) *Error {
	return New(ExitNoSandbox, code, format, args...)
}

// Fix returns a copy of e with the given remedy.
func (e *Error) Fix(format string, args ...any) *Error {
	c := *e
	c.Remedy = fmt.Sprintf(format, args...)
	return &c
}

// Within returns a copy of e whose reason says where it arose.
func (e *Error) Within(context string) *Error {
	c := *e
	c.Reason = context + ": " + e.Reason
	return &c
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Reason
	}
	return e.Reason + "\n  " + e.Remedy
}

func (e *Error) Unwrap() error { return e.Cause }

// From returns the Error in err's chain, or else err as a plain failure.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Code: "failed", Reason: err.Error(), Exit: ExitFailed, Cause: err}
}
