package mcpregistry

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// CodeSettings is the code of a Request whose values don't suit the server.
const CodeSettings = "registry_settings"

func (in input) secret() bool {
	return in.IsSecret || slices.ContainsFunc(slices.Collect(maps.Values(in.Variables)), func(v input) bool { return v.IsSecret })
}

// credential reports whether a variable or header is kept as a secret, marked as one or not.
func (in input) credential() bool {
	_, isTemplate := secretFormat(in)
	return in.secret() || soundsSecret(in.Name) && in.Default == nil && (in.Value == nil || isTemplate)
}

func (in input) required() bool {
	return in.IsRequired || slices.ContainsFunc(slices.Collect(maps.Values(in.Variables)), func(v input) bool { return v.IsRequired })
}

// valueOf settles an input: its fixed value with the {variables} filled in, or else the user's, or its default.
func (p *Plan) valueOf(key string, in input) (value string, given bool, err error) {
	if in.Value == nil {
		return p.setting(key, in)
	}
	if err := Literal(*in.Value); err != nil {
		p.note("left out its value for %s: %v", key, err)
		return p.setting(key, input{Description: in.Description, IsRequired: in.IsRequired})
	}
	return p.fill(*in.Value, in.Variables, in.IsRequired)
}

// fill replaces each {variable} once. Other braces stay, as the schema asks.
func (p *Plan) fill(template string, variables map[string]input, required bool) (value string, given bool, err error) {
	var filled, theirs []string
	given = true
	for _, key := range slices.Sorted(maps.Keys(variables)) {
		if !strings.Contains(template, "{"+key+"}") {
			continue
		}
		if !isWord("x"+key, "._-") || len(key) > 128 || len(filled) > maxInputs {
			return "", false, unusable("its {variable} %s has no plain name, or is one too many", quote(key))
		}
		in := variables[key]
		in.IsRequired, in.Variables = in.IsRequired || required, nil
		value, ok, err := p.valueOf(key, in)
		if err != nil {
			return "", false, err
		}
		given, filled = given && ok, append(filled, "{"+key+"}", value)
		if _, own := p.request.Values[key]; own && !p.request.Untrusted {
			value = "x"
		}
		theirs = append(theirs, "{"+key+"}", value)
	}
	// Pieces that are each harmless may join to something that is not.
	if err := Literal(strings.NewReplacer(theirs...).Replace(template)); err != nil && given {
		return "", false, unusable("its value %s is refused once filled in: %v", quote(template), err)
	}
	return strings.NewReplacer(filled...).Replace(template), given, nil
}

func (p *Plan) setting(key string, in input) (value string, given bool, err error) {
	s := Setting{Key: key, Description: prose(in.Description), Required: in.IsRequired}
	for _, choice := range in.Choices[:min(len(in.Choices), 32)] {
		s.Choices = append(s.Choices, prose(choice))
	}
	if !slices.ContainsFunc(p.Settings, func(other Setting) bool { return other.Key == key }) {
		p.Settings = append(p.Settings, s)
	}
	value, given = p.request.Values[key]
	if !given && in.Default != nil {
		if err = Literal(*in.Default); err == nil {
			return *in.Default, true, nil
		}
		p.note("left out its default for %s: %v", key, err)
	}
	if !given && s.Required && p.request.Ask != nil {
		if value, err = p.request.Ask(s); err != nil {
			return "", false, err
		}
		if given = value != ""; given {
			p.request.Values = maps.Collect(maps.All(p.request.Values))
			p.request.Values[key] = value
		}
	}
	switch err := Literal(value); {
	case !given && s.Required:
		p.missing = append(p.missing, s.String())
	case !given:
	case p.request.Untrusted && err != nil:
		return "", false, fault.New(fault.ExitUsage, CodeSettings, "the value for %s is refused: %v", key, err)
	case len(in.Choices) > 0 && !slices.Contains(in.Choices, value):
		return "", false, fault.New(fault.ExitUsage, CodeSettings, "the value for %s is not one of %s", key, strings.Join(s.Choices, ", "))
	case in.Format == "filepath":
		p.note("%s is a path, which the server sees only if it is granted too", key)
	}
	return value, given, nil
}

func (s Setting) String() string {
	words := s.Key
	if s.Description != "" {
		words += " (" + s.Description + ")"
	}
	if len(s.Choices) > 0 {
		words += " [" + strings.Join(s.Choices, ", ") + "]"
	}
	return words
}

// checkValues refuses a required setting with no value, and a value for no setting.
func (p *Plan) checkValues() error {
	keys := []string{}
	for _, s := range p.Settings {
		keys = append(keys, s.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(p.request.Values)) {
		if !slices.Contains(keys, key) {
			return fault.New(fault.ExitUsage, CodeSettings, "it has no setting %s; it has: %s", quote(key), cmp.Or(strings.Join(keys, ", "), "none"))
		}
	}
	if len(p.missing) > 0 {
		return fault.New(fault.ExitUsage, CodeSettings, "it needs a value for %s", strings.Join(slices.Compact(p.missing), "; "))
	}
	return nil
}
