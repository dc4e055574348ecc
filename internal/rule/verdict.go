package rule

import (
	"fmt"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// The codes of verdicts. They appear in the audit log and never change.
const (
	CodeAllowed      = "allowed"
	CodeNoNetwork    = "no_network"
	CodeNotAllowed   = "not_allowed"
	CodeDenied       = "denied"
	CodeInward       = "inward_address"
	CodeMetadata     = "metadata"
	CodeOwnListener  = "own_listener"
	CodeURLRulesOnly = "url_rules_only"
	CodeRequest      = "request_not_allowed"
	CodePath         = "path_not_canonical"
	CodeHostMismatch = "host_mismatch"
	CodeInClear      = "secret_in_clear"
	CodeOutsideCall  = "outside_call"
)

// Verdict is a decision with its reason. The zero Verdict allows nothing.
type Verdict struct {
	Allowed bool   `json:"allowed"`
	Target  string `json:"target"`
	Code    string `json:"code"`
	Reason  string `json:"reason"`
	// Remedy is the change that would allow it, if there is one.
	Remedy string `json:"remedy,omitempty"`
	// Inspect is set on an allowed connection that is no tunnel: each request
	// on it needs a verdict of its own.
	Inspect bool `json:"inspect,omitempty"`
}

// Block makes a refusal.
func Block(target, code, format string, args ...any) Verdict {
	return Verdict{Target: target, Code: code, Reason: fmt.Sprintf(format, args...)}
}

func allow(target, format string, args ...any) Verdict {
	return Verdict{Allowed: true, Target: target, Code: CodeAllowed, Reason: fmt.Sprintf(format, args...)}
}

func (v Verdict) fix(remedy string) Verdict {
	v.Remedy = remedy
	return v
}

// String says what was decided and why, without the remedy.
func (v Verdict) String() string {
	if v.Allowed {
		return "allowed " + v.Target + ": " + v.Reason
	}
	return "blocked " + v.Target + ": " + v.Reason
}

// Err returns a refusal as a *Blocked, and nil if v allows.
func (v Verdict) Err() error {
	if v.Allowed {
		return nil
	}
	return &Blocked{v}
}

// Blocked is a refusal as an error. fault.From finds its code and remedy.
type Blocked struct{ Verdict Verdict }

func (b *Blocked) Error() string { return b.Unwrap().Error() }

func (b *Blocked) Unwrap() error {
	return &fault.Error{Code: b.Verdict.Code, Reason: b.Verdict.String(), Remedy: b.Verdict.Remedy, Exit: fault.ExitFailed}
}
