package wasm

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	w "github.com/bulkhead/bulkhead/internal/wasm/wasmtest"
	"github.com/bulkhead/bulkhead/internal/wasm/worker"
)

// below returns the folder in /proc of the program so named among a process's descendants.
func below(pid, name string) string {
	if argv, _ := os.ReadFile("/proc/" + pid + "/cmdline"); strings.HasPrefix(string(argv), name+"\x00") {
		return "/proc/" + pid
	}
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range statuses {
		if status, _ := os.ReadFile(file); strings.Contains(string(status), "\nPPid:\t"+pid+"\n") {
			if found := below(filepath.Base(filepath.Dir(file)), name); found != "" {
				return found
			}
		}
	}
	return ""
}

func TestWorkerIsConfinedAndEndsWithAKilledBulkhead(t *testing.T) {
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "TOKEN="+canary)
	file := save(t, u, "file", canary)
	c := testbed.NewTalk(t, u.Command("code", "--read", ".", "--env", "TOKEN"))
	c.Open()
	call := func(id int, code string) {
		c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"execute_wasm","arguments":`+
			`{"wasmBinaryBase64":%q,"functionName":"run","inputNumber":21,"timeoutMs":5000}}}`, id, base64.StdEncoding.EncodeToString(w.Run(code))))
	}
	call(1, w.Input+w.Input+w.Add)
	c.Expect(`"id":1,`, `"result":42`)

	proc := below(strconv.Itoa(c.Cmd.Process.Pid), worker.Name)
	env, err := os.ReadFile(proc + "/environ")
	testbed.Must(t, err)
	_, err = os.Stat(proc + "/root/usr")
	testbed.Must(t, err)
	if _, err := os.Stat(proc + "/root" + file); err == nil || strings.Contains(string(env), canary) {
		t.Errorf("the worker has the other tools' grants: %v, %q", err, env)
	}

	call(2, w.Forever)
	testbed.Eventually(t, "the worker spins", func() bool {
		status, _ := os.ReadFile(proc + "/status")
		return strings.Contains(string(status), "State:\tR")
	})
	testbed.Must(t, c.Cmd.Process.Kill())
	c.Wait()
	testbed.Eventually(t, "the worker is gone", func() bool {
		argv, _ := os.ReadFile(proc + "/cmdline")
		return len(argv) == 0
	})
}
