package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/dirs"
)

const (
	engineFile    = "engine.json"
	recordVersion = 1
	recordLife    = 24 * time.Hour
)

// record spares a start the cost of asking. No restriction rests on it: each
// container's limits and mounts are checked from inside.
type record struct {
	Version  int       `json:"version"`
	Settings string    `json:"settings"`
	Time     time.Time `json:"time"`
	Engine   *Engine   `json:"engine"`
}

// Find is Detect, unless the answer is on record. A caller whose call then fails should Detect.
func Find(ctx context.Context) (*Engine, error) {
	var r record
	if load(engineFile, &r) && r.Version == recordVersion && r.Engine != nil && time.Since(r.Time).Abs() < recordLife {
		if r.Engine.Path = locate(r.Engine.Client); r.Engine.Path != "" && r.Settings == settings(r.Engine) {
			return r.Engine, nil
		}
	}
	return Detect(ctx)
}

func remember(e *Engine) { save(engineFile, record{recordVersion, settings(e), time.Now(), e}) }

// load reads a file of the state folder.
func load(name string, into any) bool {
	d, err := dirs.Find()
	if err != nil {
		return false
	}
	data, _ := os.ReadFile(filepath.Join(d.State, name))
	return json.Unmarshal(data, into) == nil
}

func save(name string, value any) {
	d, dirErr := dirs.Find()
	if data, err := json.Marshal(value); err == nil && dirErr == nil {
		_ = atomicfile.Write(filepath.Join(d.State, name), data) // else the next start asks again
	}
}

// settings sums up what decides which engine a client talks to.
func settings(e *Engine) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%d%q", os.Getuid(), e.Path)
	for _, name := range []string{Variable, "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "CONTAINER_HOST", "CONTAINER_CONNECTION", "CONTAINERS_CONF",
		"CONTAINERS_STORAGE_CONF", "STORAGE_DRIVER", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "HOME"} {
		fmt.Fprintf(sum, "%q", os.Getenv(name))
	}
	config := os.Getenv("DOCKER_CONFIG")
	if home, err := os.UserHomeDir(); config == "" && err == nil {
		config = filepath.Join(home, ".docker")
	}
	for _, file := range []string{e.Path, filepath.Join(config, "config.json")} {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprint(sum, info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
