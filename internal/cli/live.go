package cli

import (
	"context"
	"sync"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/status"
)

// liveConfig follows the config of a command that serves.
type liveConfig struct {
	command string
	config  *config.Config // nil for a command line

	mu     sync.Mutex
	broken string
}

// follow gives each edit to apply, until ctx ends. After a broken one, the last good policy stays.
func (l *liveConfig) follow(ctx context.Context, apply func(*config.Config) error, changed func()) {
	for update := range config.Watch(ctx, l.config) {
		err, broken := update.Err, ""
		if err == nil {
			err = apply(update.Config)
		}
		if err != nil {
			broken = err.Error()
			warn("the edit is not in force, and the last good policy stays: " + broken)
		}
		l.mu.Lock()
		l.broken = broken
		l.mu.Unlock()
		changed()
	}
}

func (l *liveConfig) describe() status.Process {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := status.Process{Command: l.command, ConfigError: l.broken}
	if l.config != nil {
		p.Config = l.config.File
	}
	return p
}
