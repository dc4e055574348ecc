package secret

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

var errTooLarge = fmt.Errorf("it is larger than %d KiB", MaxSize>>10)

func unreadable(format string, args ...any) *fault.Error {
	return fault.New(fault.ExitUsage, "secret_unresolved", format, args...)
}

// read fetches a secret and checks that it can go where it is meant to.
func read(ctx context.Context, d dirs.Dirs, s manifest.Secret) (string, error) {
	if s.AsFile {
		return readAsFile(ctx, d, s.From)
	}
	value, err := fetch(ctx, d, s.From)
	switch {
	case err != nil:
		return "", err
	case len(value) > MaxSize:
		return "", errTooLarge
	case strings.ContainsRune(value, 0):
		return "", errors.New("it holds a NUL character")
	case s.Expose:
		return value, nil
	case strings.TrimSpace(value) == "":
		return "", unreadable("its %s source is empty", s.From.Kind).Fix("give it a value")
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", unreadable("it holds a line break or another control character, which no HTTP header can carry").
			Fix("leave the token alone in its %s source", s.From.Kind)
	}
	return value, nil
}

func fetch(ctx context.Context, d dirs.Dirs, from manifest.Source) (string, error) {
	switch from.Kind {
	case manifest.FromEnv:
		value, ok := os.LookupEnv(from.Ref)
		if !ok {
			return "", unreadable("the variable %s is not set", from.Ref).Fix("set %s where Bulkhead is started, such as in the client's env", from.Ref)
		}
		return decode([]byte(value))
	case manifest.FromFile:
		data, err := readFile(from.Ref, mostSaved)
		if errors.Is(err, bounded.ErrTooLarge) {
			return "", errTooLarge
		} else if err != nil {
			return "", err
		}
		return decode(data)
	case manifest.FromKeyring:
		value, err := OpenStore(d).Get(ctx, from.Ref)
		if errors.Is(err, ErrNotFound) {
			return "", unreadable("%w", err).Fix("store it: %s", text.Shell(d.Command("secret", "set", from.Ref)...))
		}
		return value, err
	case manifest.Given:
		return from.Value, nil
	case manifest.FromCommand:
		return runCommand(ctx, d, from.Command)
	}
	return "", fmt.Errorf("%q is not a kind of source", from.Kind)
}

func readFile(path string, most int64) ([]byte, error) {
	data, err := bounded.File(path, most)
	switch {
	case errors.Is(err, bounded.ErrNotRegular):
		return nil, unreadable("%s is not a regular file", path).Fix("name a file that holds the secret, or use a command source")
	case errors.Is(err, bounded.ErrTooLarge):
		return nil, unreadable("%w", err).Fix("name a smaller file")
	case err != nil:
		return nil, unreadable("%w", err).Fix("check the path, and that you may read it")
	}
	return data, nil
}

// mostSaved is MaxSize in UTF-16, with a byte order mark and a line break.
const mostSaved = 2*MaxSize + 8

// Read takes a secret as editors and shells save one: in UTF-8 or UTF-16, with
// a byte order mark and final line breaks that are no part of it.
func Read(r io.Reader) (string, error) {
	data, err := bounded.Read(r, mostSaved)
	if errors.Is(err, bounded.ErrTooLarge) {
		return "", errTooLarge
	} else if err != nil {
		return "", err
	}
	return decode(data)
}

func decode(data []byte) (string, error) {
	value, _, err := text.Decode(data)
	if value = strings.TrimRight(value, "\r\n"); len(value) > MaxSize {
		return "", errTooLarge
	}
	return value, err
}
