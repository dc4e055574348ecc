package install

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	checkEvery = 24 * time.Hour
	// checkAfter leaves the machine to the server's start.
	checkAfter = 5 * time.Second
	checkLimit = 3 * time.Minute
	// forgetAfter ends the reports on a server that is no longer started.
	forgetAfter = 30 * 24 * time.Hour
)

// Release is another version of a package than the one in use.
type Release struct {
	Server    string    `json:"server"`
	Installed Package   `json:"installed"`
	Available Package   `json:"available"`
	Checked   time.Time `json:"checked"`
	Remedy    string    `json:"remedy"`
}

// check is the stored result of one server's look for releases.
type check struct {
	V    int       `json:"v"`
	Time time.Time `json:"time"`
	// Slot and Digest name the install that it is about.
	Slot     string    `json:"slot"`
	Digest   string    `json:"digest"`
	Releases []Release `json:"releases,omitempty"`
	Error    string    `json:"error,omitempty"`
}

func checksFolder(d dirs.Dirs) string { return filepath.Join(d.Operator().State, "releases") }

// readCheck returns the zero value for a file that it can't use, which the next check replaces.
func readCheck(file string) (c check) {
	if data, _ := os.ReadFile(file); json.Unmarshal(data, &c) != nil || c.V != 1 || !filepath.IsLocal(c.Slot) {
		return check{}
	}
	return c
}

func (c check) write(file string) error {
	data, _ := json.MarshalIndent(c, "", "  ")
	return atomicfile.Write(file, append(data, '\n'))
}

// Releases lists what the daily checks have found for the installs still on record. It sends nothing.
func Releases(d dirs.Dirs) []Release {
	found := []Release{}
	entries, _ := os.ReadDir(checksFolder(d))
	for _, entry := range entries {
		c := readCheck(filepath.Join(checksFolder(d), entry.Name()))
		if len(c.Releases) == 0 || time.Since(c.Time) > forgetAfter {
			continue
		}
		if rec, _ := newSlot(d, c.Slot).read(); rec != nil && rec.Digest == c.Digest {
			found = append(found, c.Releases...)
		}
	}
	return found
}

// Settled forgets the releases found for a server that has been updated.
func Settled(d dirs.Dirs, m *manifest.Manifest) { _ = os.Remove(checkFile(d, m)) }

func checkFile(d dirs.Dirs, m *manifest.Manifest) string {
	of := m.Origin.File
	if of == "" {
		of, _ = Requested(m)
	}
	return filepath.Join(checksFolder(d), fmt.Sprintf("%s-%.8x.json", m.Name, sha256.Sum256([]byte(of))))
}
