package view

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/clients"
)

// executed names what git, editors and clients act on without asking.
var executed = []string{
	".git", ".hg", ".husky", ".githooks", ".envrc", ".devcontainer",
	".vscode", ".idea", ".zed", ".cursor", ".windsurf", ".claude", ".gemini", ".codex", ".roo", ".kiro", ".continue",
}

// dependencies are not searched: they are large, and hold nothing of the user's own.
var dependencies = []string{"node_modules", "site-packages", "__pycache__"}

// isExecuted ignores case, as the file systems of macOS and Windows do.
func isExecuted(name string) bool {
	return name != "" && name[0] == '.' && slices.Contains(executed, strings.ToLower(name))
}

// privateToProject names what a script's project is shown without.
func privateToProject(name string) bool {
	return name == ".git" || name == ".npmrc" || name == ".mcp.json" || strings.HasPrefix(name, ".env")
}

// Sensitive says why a grant of a folder above path would not have included it, if it wouldn't.
func Sensitive(path string, writable bool) string {
	switch {
	case clients.IsConfig(path):
		return "it is a client's MCP config, which may hold tokens"
	case writable && slices.ContainsFunc(strings.Split(path, string(filepath.Separator)), isExecuted):
		return "the host later executes what is written there"
	}
	return ""
}
