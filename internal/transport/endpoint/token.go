package endpoint

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/secret"
)

// tokenPrefix is the version of the token file's format.
const tokenPrefix = "bh1_"

// NewToken makes one of 256 random bits.
func NewToken() string { return tokenPrefix + rand.Text() + rand.Text() }

// ParseToken reads a token that a person chose.
func ParseToken(s string) (string, error) {
	s = strings.TrimSpace(s)
	if s == "" || strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", errors.New("a token is one line of printable ASCII, and not empty")
	}
	return s, nil
}

// StoredToken returns the token in a private file, and makes one if there is
// none. So it stays out of logs, and clients keep working after a restart.
func StoredToken(path string) (string, error) {
	token, err := readToken(path)
	if errors.Is(err, fs.ErrNotExist) {
		token = NewToken()
		err = atomicfile.Write(path, []byte(token+"\n"))
	}
	if err != nil {
		return "", fault.New(fault.ExitFailed, "token_failed", "can't use the token file %s: %w", path, err).Fix("remove it to get a new token, or set BULKHEAD_TOKEN")
	}
	return token, nil
}

func readToken(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	s, err := secret.Read(f)
	if err != nil {
		return "", err
	}
	return ParseToken(s)
}
