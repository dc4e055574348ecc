package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bulkhead/bulkhead/internal/text"
)

// quote shows a value in a message. It is never given a variable's value or a secret.
func quote(s string) string { return `"` + text.Line(text.Cut(s, 80)) + `"` }

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, switchForm().refuse("%s is not true or false", quote(s))
}

func parseChoice[T ~string](s string, choices ...T) (T, error) {
	if c := T(strings.ToLower(s)); slices.Contains(choices, c) {
		return c, nil
	}
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = string(c)
	}
	return "", choiceForm(names...).refuse("%s is not one of %s", quote(s), strings.Join(names, ", "))
}

// decimal reads digits with an optional point and exponent, and none of the other
// forms that strconv knows, such as NaN and hexadecimal.
func decimal(s string) (float64, bool) {
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil && strings.Trim(s, "+-.0123456789eE") == ""
}

func notPositive(s string) error {
	return fmt.Errorf("%s is not above zero; leave it out for the default", quote(s))
}

func parseSize(s string) (int64, error) {
	number := strings.TrimRightFunc(s, unicode.IsLetter)
	unit := strings.ToLower(s[len(number):])
	power := slices.IndexFunc([]string{"", "k", "m", "g", "t"}, func(u string) bool {
		return unit == u || unit == u+"b" || u != "" && (unit == u+"i" || unit == u+"ib")
	})
	n, ok := decimal(strings.TrimSpace(number))
	switch n = math.Ldexp(n, 10*power); {
	case !ok || power < 0:
		return 0, sizeForm().refuse("%s is not a size, such as 256MiB or 2GiB", quote(s))
	case n <= 0:
		return 0, notPositive(s)
	case n < 1<<20:
		return 0, fmt.Errorf("%s is less than 1MiB; give a unit, as in 256MiB", quote(s))
	case n > 1<<50:
		return 0, fmt.Errorf("%s is more than 1024TiB", quote(s))
	}
	return int64(n), nil
}

func parseCores(s string) (float64, error) {
	n, ok := decimal(s)
	switch {
	case !ok:
		return 0, coresForm().refuse("%s is not a number of cores, such as 0.5 or 2", quote(s))
	case n <= 0:
		return 0, notPositive(s)
	case n < 0.01 || n > 4096:
		return 0, fmt.Errorf("%s is not between 0.01 and 4096 cores", quote(s))
	}
	return n, nil
}

func parseCount(s string, most int) (int, error) {
	n, err := strconv.Atoi(s)
	switch {
	case err != nil || n > most:
		return 0, countForm(most).refuse("%s is not a whole number from 1 to %d", quote(s), most)
	case n <= 0:
		return 0, notPositive(s)
	}
	return n, nil
}

func parseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
	switch {
	case err != nil:
		return 0, durationForm().refuse("%s is not a duration with a unit, such as 500ms, 30s, 10m or 1h", quote(s))
	case d <= 0:
		return 0, notPositive(s)
	}
	return d, nil
}

// checkVariable does not quote a bad name, which is often NAME=VALUE.
func checkVariable(name string) error {
	odd := func(r rune) bool { return r == '=' || unicode.IsSpace(r) || !unicode.IsPrint(r) }
	if name == "" || strings.ContainsFunc(name, odd) {
		return errors.New("a variable's name can't be empty, or hold =, spaces or control characters")
	}
	if strings.ContainsAny(name, "*?,$") {
		return errors.New("a variable is named alone and in full, without $, commas or wildcards")
	}
	return nil
}

func checkSecretName(name string) error {
	if name == "" || strings.ContainsFunc(name, notInName) {
		return errors.New("a secret goes by its variable's name (letters, digits, _, - and .), never by its value")
	}
	return nil
}
