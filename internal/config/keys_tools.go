package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/schema"
	"github.com/bulkhead/bulkhead/internal/text"
)

const mostCalls = 1_000_000 // in a rate

func toolKeys() []key {
	return []key{
		{"tools.allow", many, both, onto(func(d *draft) *[]string { return &d.Tools.Allow }, checkToolName)},
		{"tools.deny", many, both, onto(func(d *draft) *[]string { return &d.Tools.Deny }, checkToolName)},
		{"tools.pin", one, both, into(func(d *draft) *bool { return &d.Tools.Unpinned }, parseOff)},
		{"tools.rate", one, both, into(func(d *draft) *manifest.Rate { return &d.Tools.Rate }, parseRate)},
		{"tools.approval_timeout", one, both, into(func(d *draft) *time.Duration { return &d.Tools.ApprovalTimeout }, parseDuration)},
		{"tools.rules.*.approve", one, both, func(d *draft, tool, value string) (err error) {
			d.toolRule(tool).Approve, err = parseChoice(value, manifest.ApproveAlways, manifest.ApproveOnce, manifest.ApproveNever)
			return err
		}},
		{"tools.rules.*.arguments", tree, both, (*draft).setArguments},
		{"tools.rules.*.network", many, local, func(d *draft, tool, value string) error {
			if r := d.toolRule(tool); !slices.Contains(r.Network, value) {
				r.Network = append(r.Network, value)
			}
			return checks(rule.Parse)(value)
		}},
		{"tools.rules.*.rate", one, both, func(d *draft, tool, value string) (err error) {
			d.toolRule(tool).Rate, err = parseRate(value)
			return err
		}},
		{"network.idle", one, local, into(func(d *draft) *manifest.Idle { return &d.Network.Idle }, parseIdle)},
	}
}

// finishTools runs before the network mode gets its default.
func (d *draft) finishTools() {
	d.Tools.Only = d.has("tools.allow")
	switch grants := d.Tools.Grants(); {
	case len(grants) == 0:
	case d.Network.Mode == "":
		d.Network.Mode = manifest.Allowlist
	case d.Network.Mode == manifest.None:
		d.clash("network.mode", "tools.rules."+grants[0].Match+".network", "the network mode is none, yet a tool's rule has a network; remove one of the two")
	}
}

func (d *draft) toolRule(match string) *manifest.ToolRule {
	i := slices.IndexFunc(d.Tools.Rules, func(r manifest.ToolRule) bool { return r.Match == match })
	if i < 0 {
		i, d.Tools.Rules = len(d.Tools.Rules), append(d.Tools.Rules, manifest.ToolRule{Match: match})
	}
	return &d.Tools.Rules[i]
}

func (d *draft) setArguments(tool, value string) error {
	d.toolRule(tool).Arguments = json.RawMessage(value)
	_, err := schema.CompileStrict([]byte(value))
	return err
}

// checkToolName refuses what would match no tool, and so restrict nothing.
func checkToolName(name string) error {
	switch {
	case name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, text.Invisible):
		return fmt.Errorf("%s is empty, or has a stray space or an invisible character", quote(name))
	case strings.ContainsAny(name, ",?[]{}|^$\\"):
		return fmt.Errorf("%s is not one tool's name; * is the only wildcard, and several names go in a list", quote(name))
	}
	return nil
}

func parseOff(s string) (bool, error) {
	on, err := parseBool(s)
	if err != nil {
		return false, switchForm().offering("on", "off").refuse("%s is not on or off", quote(s))
	}
	return !on, nil
}

func parseIdle(s string) (manifest.Idle, error) {
	idle, err := parseChoice(s, manifest.IdleNone, "open")
	if idle != manifest.IdleNone {
		idle = ""
	}
	return idle, err
}

// parseRate reads 10/s, 60/min, 100/day or 5/10m.
func parseRate(s string) (r manifest.Rate, err error) {
	calls, span, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(s, " ", "")), "/")
	switch span {
	case "s", "sec", "second":
		r.Per = time.Second
	case "m", "min", "minute":
		r.Per = time.Minute
	case "h", "hour":
		r.Per = time.Hour
	case "d", "day":
		r.Per = 24 * time.Hour
	default:
		if r.Per, err = parseDuration(span); err != nil {
			return r, rateForm().refuse("%s is not a rate, such as 10/s, 60/min or 5/10m", quote(s))
		}
	}
	r.Calls, err = parseCount(calls, mostCalls)
	return r, err
}
