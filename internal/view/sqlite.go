package view

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const sqliteHeader = "SQLite format 3\x00"

func sqliteName(path string) bool {
	return slices.Contains([]string{".db", ".db3", ".sqlite", ".sqlite3"}, strings.ToLower(filepath.Ext(path)))
}

// checkSQLite refuses a database without its folder. A reader would miss what
// is in its write-ahead log, and a writer could lose or damage data.
func (p *planner) checkSQLite(g grant) error {
	if g.dir || !g.info.Mode().IsRegular() {
		return nil
	}
	empty := g.info.Size() == 0 && (sqliteName(g.real) || sqliteName(g.named))
	if !empty && readStart(g.real, int64(len(sqliteHeader))) != sqliteHeader {
		return nil
	}
	withFolder := func(other grant) bool {
		return other.dir && inPlace(other) && (other.writable || !g.writable) && filepath.Dir(g.real) != p.homeOf(other)
	}
	if inPlace(g) && p.granted(g.real, withFolder) {
		return nil
	}
	err := p.needsFolder(g, filepath.Dir(g.real), "it is a SQLite database, whose journal lies beside it and would be missed")
	if !g.writable && usesWAL(g.real) {
		return err.Fix("%s\n  it is in WAL mode, where even a reader makes files there: unless another program keeps it open, the folder needs --write", err.Remedy)
	}
	return err
}

// usesWAL goes by the header's read version.
func usesWAL(database string) bool {
	header := readStart(database, 20)
	return len(header) == 20 && header[19] == 2
}

// homeOf is empty unless g is a grant of the user's home.
func (p *planner) homeOf(g grant) string {
	if slices.Contains(p.homes, g.real) {
		return g.real
	}
	return ""
}

func (p *planner) needsFolder(g grant, folder, why string) *fault.Error {
	flag := map[bool]string{true: "--write", false: "--read"}[g.writable]
	switch err := refuse(g, "%s", why); {
	case isRoot(folder) || folder == "/tmp" || slices.Contains(p.homes, folder):
		return err.Fix("move it into a folder of its own, and grant that folder with %s", flag)
	case !inPlace(g):
		return err.Fix("mount its folder in its place: %s", folder)
	default:
		return err.Fix("remove that grant, and grant its folder: %s", p.Manifest.HowToGrant(flag, folder))
	}
}
