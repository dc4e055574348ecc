package cli

import (
	"fmt"

	"github.com/spf13/pflag"
)

// nonEmptyVar adds a flag whose absence is the wider choice, so that an unset
// variable, as in --profile "$UNSET", can't make that choice.
func nonEmptyVar(set *pflag.FlagSet, value *string, name, help string) {
	set.Var(nonEmpty{name, value}, name, help)
}

type nonEmpty struct {
	name  string
	value *string
}

func (v nonEmpty) Set(value string) error {
	if value == "" {
		return fmt.Errorf("--%s is empty; give it a value, or leave it out", v.name)
	}
	*v.value = value
	return nil
}

func (v nonEmpty) String() string { return *v.value }

func (v nonEmpty) Type() string { return "string" }
