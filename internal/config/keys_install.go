package config

import "github.com/bulkhead/bulkhead/internal/rule"

func installKeys() []key {
	return []key{
		{"install.allow", many, local, onto(func(d *draft) *[]string { return &d.Install.Allow }, checks(rule.Parse))},
		{"install.private", many, local, onto(func(d *draft) *[]string { return &d.Install.Private }, rule.CheckPrivate)},
		{"install.check_updates", one, local, into(func(d *draft) *bool { return &d.Install.NoUpdateCheck }, func(s string) (bool, error) {
			on, err := parseBool(s)
			return !on, err
		})},
	}
}
