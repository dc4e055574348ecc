//go:build full

package gvisor

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestEveryBytePassesUnderRunscAlone(t *testing.T) {
	testbed.Tool(t, "runsc")
	var all [256]byte
	for i := range all {
		all[i] = byte(i)
	}
	input := strings.Repeat(string(all[:]), 4096)
	result := testbed.NewUser(t).RunWithInput(input, "exec", "--isolation", "gvisor", "--", "sh", "-c", "cat; exit 7").Want(t, 7)
	if result.Stdout != input {
		t.Errorf("%d of %d bytes came back", len(result.Stdout), len(input))
	}
}

func TestABrokeredTokenIsNotInGVisorsMemory(t *testing.T) {
	testbed.Tool(t, "runsc")
	const brokered, exposed = "ghp_0123456789brokered0123456789abcdefgh", "exposed-0123456789"
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "TOKEN="+brokered, "CONTROL="+exposed)
	talk := testbed.NewTalk(t, u.Command("exec", "--isolation", "gvisor", "--secret", "TOKEN@api.example.test", "--expose-secret", "CONTROL",
		"--", "sh", "-c", `echo "has $TOKEN"; cat`))
	talk.Expect("has ghp_")
	var memory []byte
	for _, pid := range descendants(fmt.Sprint(talk.Cmd.Process.Pid)) {
		files, _ := filepath.Glob("/proc/" + pid + "/fd/*")
		for _, file := range files {
			// All memory and files of the sandbox's processes are in such files of gVisor's kernel.
			if target, _ := os.Readlink(file); strings.HasPrefix(target, "/memfd:") {
				memory = append(memory, filled(t, file)...)
			}
		}
	}
	talk.End()
	if !bytes.Contains(memory, []byte(exposed)) {
		t.Fatalf("the search of %d bytes doesn't find what is there", len(memory))
	}
	if bytes.Contains(memory, []byte(brokered)) {
		t.Error("the token is in the sandbox's memory")
	}
}

// filled returns a sparse file without its holes.
func filled(t *testing.T, path string) (data []byte) {
	f, err := os.Open(path)
	testbed.Must(t, err)
	defer f.Close()
	for end := int64(0); ; {
		start, err := f.Seek(end, unix.SEEK_DATA)
		if err != nil {
			return data
		}
		if end, err = f.Seek(start, unix.SEEK_HOLE); err != nil {
			return data
		}
		part := make([]byte, end-start)
		n, _ := f.ReadAt(part, start)
		data = append(data, part[:n]...)
	}
}
