package bench

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// BenchmarkExecuteCode times a round trip against the bare interpreter on the same file.
// A pause before each turn keeps the pool's refill out of both, as a model's thinking does.
func BenchmarkExecuteCode(b *testing.B) {
	for _, c := range []struct{ language, interpreter, code string }{
		{"javascript", "node", "console.log(6 * 7)"},
		{"python", "python3", "print(6 * 7)"},
		{"shell", "sh", "echo $((6 * 7))"},
	} {
		b.Run(c.language, func(b *testing.B) {
			user := testbed.NewUser(b)
			// Past any version manager's shim, which would flatter Bulkhead.
			interpreter, err := program.Caller{Dir: user.Dir}.Find(c.interpreter)
			if err != nil {
				testbed.Missing(b, "%v", err)
			}
			script := testbed.WriteFile(b, filepath.Join(user.Dir, "main"), c.code)
			talk := testbed.NewTalk(b, user.Command("code", "--isolation", "native"))
			talk.Open()
			rested := func(do func()) subject {
				return func() time.Duration {
					time.Sleep(120 * time.Millisecond)
					return timed(do)()
				}
			}
			took := medians(20, rested(func() {
				talk.Send(testbed.Order("1", "execute_code", map[string]any{"language": c.language, "code": c.code}))
				if answer := talk.Expect(`"id":1`); !strings.Contains(answer, `"stdout":"42\n"`) {
					b.Fatal(answer)
				}
			}), rested(func() {
				bare := exec.Command(interpreter, script)
				bare.Env = user.Env
				testbed.Finish(b, bare).Want(b, 0, "42")
			}))
			reportRatio(b, "bare", took[0], took[1])
		})
	}
}
