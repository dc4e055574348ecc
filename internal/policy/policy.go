// Package policy is what a machine's administrator has decided: ceilings that no
// manifest exceeds, and the proxy, roots and audit collector that all use.
// Package config reads it from File.
package policy

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/text"
)

// File is where the policy is. Nothing moves it.
const File = "/etc/bulkhead/policy.yaml"

// From names the policy in a manifest's sources.
const From = "the machine policy"

// Policy never changes once it is read. The zero value limits and supplies nothing.
type Policy struct {
	// Present is set if the machine has a policy, even an empty one.
	Present bool
	// Written lists its settings for people, without passwords or headers.
	Written []Limit

	Isolation, Read, Write, Sockets, Pin Limit
	// Hosts bounds servers. InstallHosts is that and the package registries, and bounds all that is dialled.
	Hosts, InstallHosts *rule.Ceiling

	// Proxy takes the place of every other, and NoProxy is as in NO_PROXY.
	Proxy   *url.URL
	NoProxy string
	// Roots is PEM.
	Roots []byte
	// Audit holds OpenTelemetry's variables for the collector of audit records, if there is one.
	Audit map[string]string
}

// Limit is one setting. One without a Key is not in force, and one without Values allows nothing.
type Limit struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
	Line   int      `json:"line"`
	// Places are the real paths that Values stand for.
	Places []string `json:"-"`
}

// Set reports whether it is in force.
func (l Limit) Set() bool { return l.Key != "" }

// Name says where it is written.
func (l Limit) Name() string {
	if !l.Set() {
		return ""
	}
	return fmt.Sprintf("%s (%s:%d)", l.Key, File, l.Line)
}

func (l Limit) has(value string) bool { return !l.Set() || slices.Contains(l.Values, value) }

// refuse takes what was asked for, in the config's terms.
func (l Limit) refuse(asked string) error {
	allowed := "nothing"
	if len(l.Values) > 0 {
		allowed = "only " + text.Cut(strings.Join(l.Values, ", "), 400)
	}
	return exceeds(asked, "the machine policy's "+l.Name()+" allows "+allowed)
}

func exceeds(asked, why string) error {
	return fault.New(fault.ExitUsage, rule.CodeCeiling, "%s is refused: %s", text.Line(asked), text.Line(why)).Fix(rule.AskAdministrator)
}

// Exceeded reports whether err is a refusal by a ceiling.
func Exceeded(err error) bool { return err != nil && fault.From(err).Code == rule.CodeCeiling }
