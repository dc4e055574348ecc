package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/mcpregistry"
)

func (a *adder) plan(server *mcpregistry.Server) (*mcpregistry.Plan, error) {
	request := mcpregistry.Request{
		Name: cmp.Or(a.flags.name, config.NameFor(server.Name)), Kind: mcpregistry.Kind(a.kind), Grants: a.flags.grants, Values: map[string]string{},
	}
	if err := cmp.Or(server.Usable(), a.config.Vacant(request.Name)); err != nil {
		return nil, err
	}
	for _, setting := range a.settings {
		key, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, fault.Usage("--set takes KEY=VALUE").Fix("write it as in --set region=eu")
		}
		if _, twice := request.Values[key]; twice {
			return nil, fault.Usage("--set gives %q two values", key).Fix("give one, and write any further arguments in the entry's args afterwards")
		}
		request.Values[key] = fromHere(value)
	}
	if a.asks() {
		request.Ask = func(s mcpregistry.Setting) (string, error) {
			value, err := readSeen(s.String() + ": ")
			return fromHere(value), err
		}
	}
	plan, err := server.Plan(a.config.Registry().URL, request)
	if err != nil && fault.From(err).Code == mcpregistry.CodeSettings {
		err = fault.From(err).Fix("give each as --set KEY=VALUE")
	}
	return plan, err
}

// fromHere writes ./x in full, since the config would take it from its own folder.
func fromHere(value string) string {
	if first, _, _ := strings.Cut(filepath.ToSlash(value), "/"); first == "." || first == ".." {
		if full, err := filepath.Abs(value); err == nil {
			return full
		}
	}
	return value
}

// readSeen reads a byte at a time, to leave what was typed ahead for the next question.
func readSeen(prompt string) (string, error) {
	fmt.Fprint(os.Stderr, prompt)
	var line []byte
	for key := []byte{0}; key[0] != '\n'; line = append(line, key[0]) {
		if _, err := os.Stdin.Read(key); errors.Is(err, io.EOF) {
			return "", fault.New(fault.ExitFailed, "declined", "no answer was given, so nothing was changed")
		} else if err != nil {
			return "", err
		}
	}
	return strings.TrimSpace(string(line)), nil
}
