package image

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestProgramForTheHostIsRefusedWithThatCause(t *testing.T) {
	elf := "\x7fELF\x02\x01\x01" + strings.Repeat("\x00", 9) + "\x02\x00"
	for _, c := range []struct{ name, content, want string }{
		{"thin", "\xcf\xfa\xed\xfe\x0c\x00\x00\x01", "built for macOS"},
		{"universal", "\xca\xfe\xba\xbe\x00\x00\x00\x02", "built for macOS"},
		{"a.exe", "MZ\x90\x00", "built for Windows"},
		{"a.CMD", "@echo off", "built for Windows"},
		{"arm", elf + "\xb7\x00", "built for linux/arm64"},
		{"own", elf + "\x3e\x00", ""},
		{"script", "#!/bin/sh\n", ""},
		{"empty", "", ""},
	} {
		err := CheckProgram(testbed.WriteFile(t, filepath.Join(t.TempDir(), c.name), c.content), "amd64")
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
