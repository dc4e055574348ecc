package clients

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// Move is a folder that a variable of this process names, in place of a client's usual one.
type Move struct {
	Variable, Folder string
	// Settings is Folder if that holds the client's settings itself, whatever it is called. Else it is empty.
	Settings string
}

// Moved lists the moves that are in force.
func Moved() (moves []Move) {
	for _, p := range &places {
		if move, ok := p.moved(); ok {
			moves = append(moves, move)
		}
	}
	return moves
}

func (p place) moved() (Move, bool) {
	if p.variable == "" || os.Getenv(p.variable) == "" {
		return Move{}, false
	}
	folder, err := filepath.Abs(os.Getenv(p.variable))
	move := Move{Variable: p.variable, Folder: folder}
	if p.roots&movedHome == 0 {
		move.Settings = folder
	}
	return move, err == nil
}

// isMoved knows a config by the folder that a variable has moved it to.
func isMoved(path string) bool {
	name := filepath.Base(path)
	for _, p := range &places {
		if name != filepath.Base(p.path) && (p.roots&layered == 0 || !strings.HasSuffix(name, layerSuffix)) {
			continue
		}
		if move, ok := p.moved(); ok && move.Settings != "" && dirs.Real(move.Settings) == dirs.Real(filepath.Dir(path)) {
			return true
		}
	}
	return false
}
