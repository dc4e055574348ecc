// Package clients says where MCP clients keep their servers. Import looks in
// these places, and sandboxes hide them.
package clients

import (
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

// Client is a program that starts MCP servers.
type Client struct {
	// ID is empty for a file of no known client.
	ID, Title string
	Variables Variables
}

var (
	claudeDesktop = Client{"claude-desktop", "Claude Desktop", None}
	claudeCode    = Client{"claude-code", "Claude Code", Braces}
	cursor        = Client{"cursor", "Cursor", Braces}
	vsCode        = Client{"vscode", "VS Code", Braces}
	windsurf      = Client{"windsurf", "Windsurf", Braces}
	gemini        = Client{"gemini", "Gemini CLI", Shell}
	codex         = Client{"codex", "Codex", None}
	zed           = Client{"zed", "Zed", None}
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
	{&claudeCode, project, ".mcp.json", ""},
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
	{&gemini, home | project, ".gemini/settings.json", ""},
	{&codex, home | project, ".codex/config.toml", "CODEX_HOME"},
	{&zed, dotConfig, "zed/settings.json", ""},
	{&zed, 0, "Zed/settings.json", ""},
	{&zed, project, ".zed/settings.json", ""},
	{nil, 0, "cline_mcp_settings.json", ""},
	{nil, 0, ".roo/mcp.json", ""},
	{nil, 0, ".kiro/settings/mcp.json", ""},
}

// placeOf knows a file by the end of its path.
func placeOf(path string) (place, bool) {
	path = filepath.ToSlash(path)
	if user, rest, ok := strings.Cut(path, "/User/profiles/"); ok && strings.Count(rest, "/") == 1 {
		path = user + "/User" + rest[strings.Index(rest, "/"):]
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
	return strings.HasSuffix(name, ".json") || name == "config.toml"
}

// IsConfig reports whether path is where a client keeps MCP servers, tokens included.
func IsConfig(path string) bool {
	p, ok := placeOf(path)
	// A workspace's settings are the project's own, and VS Code has moved servers out of them.
	return ok && p.path != ".vscode/settings.json"
}

// Below lists the configs that a folder of this name may hold, each starting with that name.
func Below(folder string) (paths []string) {
	for _, p := range &places {
		if strings.HasPrefix(p.path, folder+"/") && IsConfig("/"+p.path) {
			paths = append(paths, p.path)
		}
	}
	return paths
}
