package policy

import "errors"

// Supported is set where File is looked for.
const Supported = false

// Exists reports false: Windows has no machine policy.
func Exists() bool { return false }

// Vouch refuses every file.
func Vouch(string) error { return errors.ErrUnsupported }

// Place returns nothing.
func Place(string) string { return "" }
