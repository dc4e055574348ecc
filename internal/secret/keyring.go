package secret

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	service = "bulkhead"
	// storeVariable chooses where new values go.
	storeVariable = "BULKHEAD_SECRET_STORE"
	// keyringTimeout leaves a person time to unlock the keyring.
	keyringTimeout = time.Minute
	// partSize fits the 2560 bytes of a Windows credential, and the 4096 of a
	// line to macOS's security tool, which gets it on standard input.
	partSize = 2000
	maxParts = 2*MaxSize/partSize + 1
)

var errNoKeyring = errors.New("there is none in this session")

// choosePlace never moves a secret from the keyring to the file unasked.
func choosePlace(ctx context.Context, was Place) (Place, error) {
	switch asked := Place(os.Getenv(storeVariable)); {
	case asked == InFile, asked == InKeyring:
		return asked, nil
	case asked != "":
		return "", fault.Usage("%s is neither keyring nor file", storeVariable).Fix("correct it, or unset it")
	case was == InKeyring:
		return was, nil
	case !inSession():
		return InFile, nil
	}
	if err := withKeyring(ctx, func() error { return nil }); errors.Is(err, errNoKeyring) {
		return InFile, nil
	} else if err != nil {
		return "", err
	}
	return InKeyring, nil
}

// withKeyring bounds use, as the library takes no context and may wait on a prompt.
func withKeyring(ctx context.Context, use func() error) error {
	ctx, cancel := context.WithTimeout(ctx, keyringTimeout)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		err := findKeyring(ctx)
		if err == nil {
			err = use()
		}
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = fmt.Errorf("it gave no answer: %w", ctx.Err())
	}
	if err == nil {
		return nil
	}
	return fault.New(fault.ExitFailed, "keyring_failed", "the system's keyring can't be used: %w", err).
		Fix("unlock it, or store the secret again with %s=file to keep it in a private file", storeVariable)
}

func (r record) item(name string, part int) string {
	return fmt.Sprintf("%s (%s, %d of %d)", text.Cut(name, 200), r.ID, part+1, r.Parts)
}

// writeKeyring stores a value under a new ID, so that readers see all of the
// old value or all of the new.
func writeKeyring(ctx context.Context, name, value string) (record, error) {
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	r := record{Place: InKeyring, ID: rand.Text()[:12], Parts: max(1, (len(encoded)+partSize-1)/partSize)}
	return r, withKeyring(ctx, func() error {
		for i := range r.Parts {
			if err := keyring.Set(service, r.item(name, i), encoded[i*partSize:min(len(encoded), (i+1)*partSize)]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r record) readKeyring(ctx context.Context, name string) (string, error) {
	var value []byte
	err := withKeyring(ctx, func() (err error) {
		var encoded strings.Builder
		for i := range r.Parts {
			part, err := keyring.Get(service, r.item(name, i))
			if err != nil {
				return err
			}
			encoded.WriteString(part)
		}
		value, err = base64.StdEncoding.DecodeString(encoded.String())
		return err
	})
	if errors.Is(err, keyring.ErrNotFound) {
		return "", fmt.Errorf("%w (it was removed from the keyring)", notFound(name))
	} else if err != nil {
		return "", err
	}
	return string(value), nil
}

func (r record) removeKeyring(ctx context.Context, name string) error {
	if r.Place != InKeyring {
		return nil
	}
	return withKeyring(ctx, func() error {
		for i := range r.Parts {
			if err := keyring.Delete(service, r.item(name, i)); err != nil && !errors.Is(err, keyring.ErrNotFound) {
				return err
			}
		}
		return nil
	})
}
