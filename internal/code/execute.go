package code

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/runner"
	"github.com/bulkhead/bulkhead/internal/wasm"
	"github.com/bulkhead/bulkhead/sandbox"
)

type execution struct {
	Stdout          string            `json:"stdout"`
	Stderr          string            `json:"stderr"`
	ExitCode        int               `json:"exitCode"`
	TimedOut        bool              `json:"timedOut"`
	Truncated       bool              `json:"truncated"`
	ExecutionTimeMs float64           `json:"executionTimeMs"`
	Isolation       sandbox.Isolation `json:"isolation"`
	OutOfMemory     bool              `json:"outOfMemory"`
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// requireFromWorkDir has the code's relative requires start where the code does.
const requireFromWorkDir = `const M = require("module"), resolve = M._resolveFilename;
M._resolveFilename = (name, parent, ...rest) =>
  resolve.call(M, parent?.id === "." && name[0] === "." ? "` + sandbox.WorkDir + `/" + name : name, parent, ...rest);
`

// command puts the code in a file, since anyone on the host can read a command line.
func command(language, code string) sandbox.Command {
	const dir = sandbox.CommandDir + "/"
	switch language {
	case "python":
		// Unbuffered, so that a time-out loses nothing that was printed.
		return sandbox.Command{Args: []string{"python3", "-u", "-B", dir + "main.py"}, Files: map[string][]byte{"main.py": []byte(code)},
			Env: []string{"PYTHONPATH=" + sandbox.WorkDir, "PYTHONUTF8=1"}}
	case "javascript":
		cmd := sandbox.Command{Args: []string{"node", "--disallow-code-generation-from-strings", dir + "main.js"}, Files: map[string][]byte{"main.js": []byte(code)},
			Env: []string{"NODE_PATH=" + sandbox.WorkDir + "/node_modules"}}
		if strings.Contains(code, "require") {
			cmd.Args, cmd.Files["here.cjs"] = slices.Insert(cmd.Args, 2, "--require", dir+"here.cjs"), []byte(requireFromWorkDir)
		}
		return cmd
	}
	return sandbox.Command{Args: []string{"sh", dir + "main.sh"}, Files: map[string][]byte{"main.sh": []byte(code)}}
}

func (s *Server) executeCode(ctx context.Context, args arguments) (any, error) {
	var stdout, stderr capped
	usual, _ := timeouts(s.pool.Manifest())
	cmd := command(args.text("language"), args.text("code"))
	cmd.Stdout, cmd.Stderr, cmd.Timeout = &stdout, &stderr, cmp.Or(args.timeout(), usual)
	if stdin := args.text("stdin"); stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	box, release, err := s.sandboxFor(ctx, args)
	if err != nil {
		return nil, err
	}
	defer release()
	var result sandbox.Result
	err = s.inTurn(ctx, func() (err error) {
		result, err = box.Exec(ctx, cmd)
		return err
	})
	timedOut := errors.Is(err, sandbox.ErrTimeout)
	if err != nil && !timedOut && !errors.Is(err, sandbox.ErrOutOfMemory) && !errors.Is(err, sandbox.ErrRolledBack) {
		return nil, withoutRemedy(err)
	}
	e := execution{
		Stdout: stdout.finish(), Stderr: stderr.finish(), ExitCode: result.ExitCode, TimedOut: timedOut, OutOfMemory: result.OutOfMemory,
		ExecutionTimeMs: milliseconds(result.Duration), Isolation: box.Isolation(),
	}
	e.Truncated = stdout.cut || stderr.cut
	if notes := explain(result, err); notes != nil {
		return e, errors.New(strings.Join(notes, "\n"))
	} else if result.ExitCode != 0 {
		return e, errFailed
	}
	return e, nil
}

// withoutRemedy keeps from the model the words that tell a person how to grant more.
func withoutRemedy(err error) error {
	if e, ok := errors.AsType[*sandbox.Error](err); ok {
		return errors.New(e.Message)
	}
	return err
}

func explain(result sandbox.Result, err error) (notes []string) {
	if err != nil {
		notes = append(notes, err.Error())
	}
	if result.RolledBack && !errors.Is(err, sandbox.ErrRolledBack) {
		notes = append(notes, "the workspace is as it was before this call")
	}
	if failed := err != nil || result.ExitCode != 0; failed && result.OutOfProcesses {
		notes = append(notes, "it met its limit on processes and threads")
	} else if failed && len(result.Blocked) > 0 {
		notes = append(notes, guard.Note(result.Blocked))
	}
	return notes
}

// sandboxFor returns the call's workspace, or else a sandbox that keeps nothing.
func (s *Server) sandboxFor(ctx context.Context, args arguments) (box *sandbox.Sandbox, release func(), err error) {
	if name := args.text("workspace"); name != "" {
		return s.workspaces.hold(ctx, key{args.client, name}, true)
	}
	box = runner.Share(s.pool, false).(*sandbox.Sandbox)
	return box, func() { box.Close() }, nil
}

func (s *Server) executeWASM(ctx context.Context, args arguments) (any, error) {
	call := wasm.Call{Function: args.text("functionName"), Timeout: args.timeout()}
	var err error
	if call.Input, err = args.exact("inputNumber"); err != nil {
		return nil, fmt.Errorf("invalid arguments for execute_wasm: %w", err)
	}
	if call.Module, err = wasm.Decode(args.text("wasmBinaryBase64")); err != nil {
		return nil, err
	}
	result, err := s.modules.Run(ctx, call)
	if err != nil {
		return nil, err
	}
	return struct {
		Result          json.RawMessage `json:"result"`
		ExecutionTimeMs float64         `json:"executionTimeMs"`
	}{result.Value, milliseconds(result.Took)}, nil
}
