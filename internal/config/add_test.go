package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/text"
)

func TestAddOnlyInsertsText(t *testing.T) {
	e := Entry{Name: "new"}
	e.Set("a.b/new@1.0.0", "registry")
	e.Set("npx", "command")
	for _, arg := range []string{"-y", "@a/new@1.0.0", "true", "a: #b", "true"} {
		e.Set(arg, "args")
	}
	e.Set("010", "env", "N")
	yaml := "# top\nversion: 1\nservers:\n    old:   # why\n        command: x\n\n# later\nprofiles: {p: [old]}\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(yaml)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, before := range []string{
		"", "# only a comment", "---\n", "version: 1", "servers:\n", "servers: {}\n", "servers: ~ # none\n", yaml, strings.TrimSpace(yaml), string(wide),
		"\ufeff" + strings.ReplaceAll(yaml, "\n", "\r\n"), "# CRLF\r\n", "{}", "{\n  // mine\n  \"mcpServers\": {\n    \"old\": {\"command\": \"x\"},\n  }\n}\n",
	} {
		root := t.TempDir()
		caller, file := Caller{Dirs: dirs.Under(root, ""), Dir: root}, filepath.Join(root, "bulkhead.yaml")
		if err := os.WriteFile(file, []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := Load(caller, "")
		if err == nil {
			err = cfg.Add(t.Context(), e, func() error { return nil })
		}
		if err == nil {
			cfg, err = Load(caller, "")
		}
		if err != nil {
			t.Errorf("%q: %v", before, err)
			continue
		}
		m := mustServer(t, cfg, "new")
		equal(t, m.Command, []string{"npx", "-y", "@a/new@1.0.0", "true", "a: #b", "true"})
		equal(t, m.Env["N"], "010")
		rest, encoding, _ := text.Decode([]byte(before))
		equal(t, cfg.doc.encoding, encoding)
		rest = strings.ReplaceAll(rest, "~", "")
		for _, r := range cfg.doc.source {
			rest = strings.TrimPrefix(rest, string(r))
		}
		if source := cfg.doc.source; rest != "" || strings.Contains(before, "\r\n") && strings.Count(source, "\n") != strings.Count(source, "\r\n") {
			t.Errorf("%q became %q", before, source)
		}
	}
}
