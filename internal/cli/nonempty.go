package cli

import (
	"fmt"
	"strings"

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

// nonEmptyListVar is nonEmptyVar for a flag that repeats, and whose values commas split too.
func nonEmptyListVar(set *pflag.FlagSet, values *[]string, name, help string) {
	*values = nil
	set.Var(nonEmptyList{name, values}, name, help)
}

type nonEmptyList struct {
	name   string
	values *[]string
}

func (v nonEmptyList) Set(value string) error {
	for item := range strings.SplitSeq(value, ",") {
		if err := (nonEmpty{v.name, &item}).Set(item); err != nil {
			return err
		}
		*v.values = append(*v.values, item)
	}
	return nil
}

func (v nonEmptyList) String() string { return strings.Join(*v.values, ",") }

func (v nonEmptyList) Type() string { return "string" }
