package view

import (
	"path/filepath"
	"slices"
	"strings"
)

// executed names what git, editors and clients act on without asking.
var executed = []string{
	".git", ".hg", ".husky", ".githooks", ".envrc", ".devcontainer",
	".vscode", ".idea", ".zed", ".cursor", ".windsurf", ".claude", ".gemini", ".codex", ".roo", ".kiro", ".continue",
}

// clientConfigs are the ends of the paths where clients keep MCP servers, tokens included.
var clientConfigs = []string{
	"/.mcp.json", "/.claude.json", "/claude_desktop_config.json", "/cline_mcp_settings.json",
	"/.cursor/mcp.json", "/.vscode/mcp.json", "/.roo/mcp.json", "/.kiro/settings/mcp.json",
	"/User/mcp.json", "/Code/User/settings.json", "/windsurf/mcp_config.json",
	"/.gemini/settings.json", "/.codex/config.toml", "/.zed/settings.json", "/.config/zed/settings.json",
}

// dependencies are not searched: they are large, and hold nothing of the user's own.
var dependencies = []string{"node_modules", "site-packages", "__pycache__"}

// isExecuted ignores case, as the file systems of macOS and Windows do.
func isExecuted(name string) bool {
	return name != "" && name[0] == '.' && slices.Contains(executed, strings.ToLower(name))
}

// mayBeClientConfig spares the search a path for each file.
func mayBeClientConfig(name string) bool {
	return strings.HasSuffix(name, ".json") || name == "config.toml"
}

func isClientConfig(path string) bool {
	return slices.ContainsFunc(clientConfigs, func(end string) bool { return strings.HasSuffix(filepath.ToSlash(path), end) })
}

// privateToProject names what a script's project is shown without.
func privateToProject(name string) bool {
	return name == ".git" || name == ".npmrc" || name == ".mcp.json" || strings.HasPrefix(name, ".env")
}

// sensitive says why a grant of a folder above path would not have included it, if it wouldn't.
func sensitive(path string, writable bool) string {
	switch {
	case isClientConfig(path):
		return "it is a client's MCP config, which may hold tokens"
	case writable && slices.ContainsFunc(strings.Split(path, string(filepath.Separator)), isExecuted):
		return "the host later executes what is written there"
	}
	return ""
}
