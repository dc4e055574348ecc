package clients

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestEachSystemsPlacesAreFoundAndHidden(t *testing.T) {
	everywhere := []string{".claude.json", ".cursor/mcp.json", ".codeium/windsurf/mcp_config.json", ".gemini/settings.json", ".codex/config.toml",
		".mcp.json", ".codex/review.config.toml", "repo/.mcp.json", "repo/.vscode/mcp.json", "repo/sub/.zed/settings.json", "repo/.codex/config.toml"}
	own := map[string][]string{
		"linux":  {".config/Claude/claude_desktop_config.json", ".config/Code/User/mcp.json", ".config/Code/User/profiles/7f/mcp.json", ".config/zed/settings.json"},
		"darwin": {"Library/Application Support/Claude/claude_desktop_config.json", "Library/Application Support/Code - Insiders/User/settings.json", ".config/zed/settings.json"},
		"windows": {"AppData/Roaming/Claude/claude_desktop_config.json", "AppData/Roaming/Code/User/mcp.json", "AppData/Roaming/zed/settings.json",
			"AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json"},
	}
	home := t.TempDir()
	for _, name := range slices.Concat(everywhere, own["linux"], own["darwin"], own["windows"], []string{"repo/.git/HEAD", ".codex/other.toml"}) {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for system, names := range own {
		m := Machine{System: system, Home: home, Dir: filepath.Join(home, "repo", "sub"), Getenv: func(string) string { return "" }}
		var found []string
		for _, c := range m.Find() {
			name, _ := filepath.Rel(home, c.Path)
			if found = append(found, filepath.ToSlash(name)); !IsConfig(c.Path) || m.Identify(c.Path) != c {
				t.Errorf("%s: hidden %v, found as %v, identified as %v", name, IsConfig(c.Path), c, m.Identify(c.Path))
			}
		}
		want := slices.Concat(everywhere, names)
		slices.Sort(want)
		if slices.Sort(found); !slices.Equal(found, want) {
			t.Errorf("%s:\nfound %q\n want %q", system, found, want)
		}
	}
	if IsConfig("/p/my.mcp.json") || IsConfig("/p/.vscode/settings.json") {
		t.Error("a project's own file would be hidden")
	}
}

func TestWindsurfsPluginsAreFoundAndHidden(t *testing.T) {
	home := t.TempDir()
	path := filepath.Join(home, ".codeium", "mcp_config.json")
	if os.Mkdir(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, nil, 0o600) != nil {
		t.Fatal("can't write", path)
	}
	found := Machine{System: "linux", Home: home, Dir: home, Getenv: func(string) string { return "" }}.Find()
	if len(found) != 1 || found[0].Client != windsurf || !IsConfig(path) {
		t.Errorf("found %v; hidden: %v", found, IsConfig(path))
	}
}

func TestMovedHomesAndFoldersAboveARepository(t *testing.T) {
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	want := []Config{{gemini, at("g/.gemini/settings.json"), ""}, {codex, at("c/fast.config.toml"), ""}, {claudeCode, at("home/work/.mcp.json"), at("home/work")}}
	for _, path := range []string{want[0].Path, want[1].Path, want[2].Path, at(".mcp.json"), at("home/work/.cursor/mcp.json"), at("home/work/repo/.git/HEAD")} {
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, nil, 0o600) != nil {
			t.Fatal("can't write", path)
		}
	}
	env := map[string]string{"GEMINI_CLI_HOME": at("g"), "CODEX_HOME": at("c")}
	m := Machine{System: "linux", Home: at("home"), Dir: at("home/work/repo"), Getenv: func(name string) string { return env[name] }}
	if found := m.Find(); !slices.Equal(found, want) {
		t.Errorf("found %v\n want %v", found, want)
	}
	for _, c := range want {
		if got := m.Identify(c.Path); got != c {
			t.Errorf("%v is identified as %v", c, got)
		}
	}
}
