package image

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// CheckProgram refuses a file of the host's that a Linux engine of the given architecture can't execute.
func CheckProgram(path, arch string) error {
	f, err := os.Open(path)
	if err != nil {
		return fault.New(fault.ExitNotFound, "not_executable", "%w", err).Fix("make it readable")
	}
	defer f.Close()
	head := make([]byte, 20)
	_, _ = io.ReadFull(f, head) // what a short file lacks stays zero
	if built := builtFor(head, path); built != "" && built != "linux/"+arch {
		return fault.NoSandbox("host_program", "%s is built for %s, and a container runs programs for linux/%s", path, built, arch).
			Fix("build it for linux/%s, or name an image that holds it (--image)", arch)
	}
	return nil
}

// builtFor is empty for a script, which runs wherever its interpreter does.
func builtFor(head []byte, path string) string {
	machO := []uint32{0xfeedface, 0xfeedfacf, 0xcefaedfe, 0xcffaedfe, 0xcafebabe, 0xcafebabf}
	switch {
	case bytes.HasPrefix(head, []byte("\x7fELF")):
		machines := map[uint16]string{3: "386", 40: "arm", 62: "amd64", 183: "arm64", 243: "riscv64"}
		return "linux/" + cmp.Or(machines[binary.LittleEndian.Uint16(head[18:])], "another architecture")
	case slices.Contains(machO, binary.BigEndian.Uint32(head)):
		return "macOS"
	case bytes.HasPrefix(head, []byte("MZ")), slices.Contains([]string{".cmd", ".bat", ".ps1"}, strings.ToLower(filepath.Ext(path))):
		return "Windows"
	}
	return ""
}
