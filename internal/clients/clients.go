// Package clients says where MCP clients keep their servers. Import looks in
// these places, and sandboxes hide them.
package clients

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Variables is the kind of reference that a client fills in.
type Variables int

// The kinds.
const (
	Braces Variables = iota // ${env:NAME}, ${input:id}, ${NAME:-default} and their like
	None
	Shell // $NAME too
)

// The ways in which a config turns an entry off.
const (
	ByDisabled = "disabled: true"
	ByEnabled  = "enabled: false"
	ByExcluded = "its name in mcp.excluded"
)

// Client is a program that starts MCP servers.
type Client struct {
	// ID is empty for a file of no known client.
	ID, Title string
	Variables Variables
	// off is the way that it is known to obey, if any.
	off string
}

// Obeys reports whether the client leaves an entry off that is marked in one of these ways.
// A file of no known client is taken at its word.
func (c Client) Obeys(ways []string) bool {
	return slices.ContainsFunc(ways, func(way string) bool { return c.ID == "" || way == c.off })
}

var (
	claudeDesktop = Client{"claude-desktop", "Claude Desktop", None, ""}
	claudeCode    = Client{"claude-code", "Claude Code", Braces, ""}
	cursor        = Client{"cursor", "Cursor", Braces, ""}
	vsCode        = Client{"vscode", "VS Code", Braces, ""}
	windsurf      = Client{"windsurf", "Windsurf", Braces, ByDisabled}
	gemini        = Client{"gemini", "Gemini CLI", Shell, ByExcluded}
	codex         = Client{"codex", "Codex", None, ByEnabled}
	zed           = Client{"zed", "Zed", None, ByEnabled}
)

// root is the set of folders that a place starts from.
type root int

const (
	home root = 1 << iota
	project
	appData   // where desktop programs keep their settings
	dotConfig // ~/.config on macOS too
	packaged  // the roaming folder of a Windows package
	profile   // a profile of VS Code's
	above     // the folders above a repository too, as far as home
	layered   // each NAME.config.toml beside the user's file, which is a profile of Codex's
	movedHome // its variable stands for home, and not for the file's folder
)

// place is where a client keeps a config. One with no root is only hidden.
type place struct {
	client *Client
	roots  root
	path   string
	// variable names a folder that holds the file in place of the usual one.
	variable string
}

// The table is static data: it costs nothing at a start.
var places = [...]place{
	{&claudeDesktop, appData | packaged, "Claude/claude_desktop_config.json", ""},
	{&claudeDesktop, 0, "claude_desktop_config.json", ""},
	{&claudeCode, home, ".claude.json", "CLAUDE_CONFIG_DIR"},
	{&claudeCode, home | project | above, ".mcp.json", ""},
	{&cursor, home | project, ".cursor/mcp.json", ""},
	{&vsCode, appData | profile, "Code/User/mcp.json", ""},
	{&vsCode, appData | profile, "Code/User/settings.json", ""},
	{&vsCode, appData | profile, "Code - Insiders/User/mcp.json", ""},
	{&vsCode, appData | profile, "Code - Insiders/User/settings.json", ""},
	{&vsCode, home, ".vscode-server/data/User/mcp.json", ""},
	{&vsCode, home, ".copilot/mcp-config.json", "COPILOT_HOME"},
	{&vsCode, project, ".vscode/mcp.json", ""},
	{&vsCode, project, ".vscode/settings.json", ""},
	{&vsCode, 0, "User/mcp.json", ""},
	{&windsurf, home, ".codeium/windsurf/mcp_config.json", ""},
	{&windsurf, home, ".codeium/mcp_config.json", ""}, // its plugins for other editors
	{&windsurf, 0, "windsurf/mcp_config.json", ""},
	{&gemini, home | project | movedHome, ".gemini/settings.json", "GEMINI_CLI_HOME"},
	{&codex, home | project | layered, ".codex/config.toml", "CODEX_HOME"},
	{&zed, dotConfig, "zed/settings.json", ""},
	{&zed, 0, "Zed/settings.json", ""},
	{&zed, project, ".zed/settings.json", ""},
	{nil, 0, "cline_mcp_settings.json", ""},
	{nil, 0, ".roo/mcp.json", ""},
	{nil, 0, ".kiro/settings/mcp.json", ""},
}

const layerSuffix = ".config.toml"

// isBackup knows the copies that Claude Code makes of its file, which keep the tokens that an import moves.
func isBackup(name string) bool {
	return strings.HasPrefix(name, ".claude.json.backup") || strings.HasPrefix(name, ".claude.json.corrupted")
}

// placeOf knows a file by the end of its path.
func placeOf(path string) (place, bool) {
	path = filepath.ToSlash(path)
	if user, rest, ok := strings.Cut(path, "/User/profiles/"); ok && strings.Count(rest, "/") == 1 {
		path = user + "/User" + rest[strings.Index(rest, "/"):]
	}
	if dir, name := filepath.Split(path); strings.HasSuffix(dir, "/.codex/") && strings.HasSuffix(name, layerSuffix) {
		path = dir + "config.toml"
	}
	i := slices.IndexFunc(places[:], func(p place) bool {
		before, ok := strings.CutSuffix(path, p.path)
		return ok && strings.HasSuffix(before, "/")
	})
	if i < 0 {
		return place{}, false
	}
	return places[i], true
}

// MayBeConfig spares a search the path of each file.
func MayBeConfig(name string) bool {
	return strings.HasSuffix(name, ".json") || strings.HasSuffix(name, "config.toml") || isBackup(name)
}

// IsConfig reports whether path is where a client keeps MCP servers, tokens included.
func IsConfig(path string) bool {
	p, ok := placeOf(path)
	// A workspace's settings are the project's own, and VS Code has moved servers out of them.
	return ok && p.path != ".vscode/settings.json" || isBackup(filepath.Base(path)) || isMoved(path)
}

// Below lists the configs that a folder in dir may hold, each starting with the folder's name.
func Below(dir, folder string) (paths []string) {
	for _, sub := range []string{folder, filepath.Join(folder, "backups")} {
		children, _ := os.ReadDir(filepath.Join(dir, sub))
		for _, child := range children {
			if path := filepath.Join(sub, child.Name()); IsConfig(filepath.Join(dir, path)) {
				paths = append(paths, path)
			}
		}
	}
	for _, p := range &places {
		if strings.HasPrefix(p.path, folder+"/") && IsConfig("/"+p.path) {
			paths = append(paths, p.path)
		}
	}
	return paths
}
