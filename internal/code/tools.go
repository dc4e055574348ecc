package code

import (
	"context"
	"fmt"
	"time"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/wasm"
)

const (
	defaultTimeout = 10 * time.Second
	longestTimeout = 5 * time.Minute
	maxCode        = 1 << 20 // characters
	maxStdin       = 8 << 20 // characters
	maxRead        = 1 << 20 // bytes
	maxListed      = 1000
)

// tool is written to tools/list as it stands.
type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Input       *shape          `json:"inputSchema"`
	Output      *shape          `json:"outputSchema"`
	Annotations map[string]bool `json:"annotations,omitempty"`

	run func(*Server, context.Context, arguments) (any, error)
}

func timeout(usual, longest time.Duration) property {
	return between("timeoutMs", 1, max(1, longest.Milliseconds()), fmt.Sprintf("Time-out in milliseconds; %d by default.", usual.Milliseconds()))
}

func workspaceName(about string) property {
	return matching(words("workspace", 64, about), "^[a-zA-Z0-9_.-]+$")
}

// timeouts stay below the gateway's own, so that the answer is a result rather than its error.
func timeouts(m *manifest.Manifest) (usual, longest time.Duration) {
	longest = m.Limits.CallTimeout() * 9 / 10
	if m.Limits.Timeout == 0 {
		longest = longestTimeout
	}
	return min(defaultTimeout, longest), longest
}

func tools(m *manifest.Manifest) []*tool {
	all := []*tool{executeCode(m), {
		Name: "execute_wasm", run: (*Server).executeWASM, Annotations: map[string]bool{"readOnlyHint": true, "openWorldHint": false},
		Description: "Call one function of a WebAssembly module with a number, and get the number that it returns. " +
			"It is for pure computation: the only import is env.abort, and nothing is kept between calls.",
		Input: input(3,
			// Base64 with line breaks; Decode has the exact limit.
			words("wasmBinaryBase64", wasm.MaxModule*3/2, "The module, of at most 5 MiB, in base64."),
			matching(words("functionName", wasm.MaxFunctionName, "An exported function that takes one number and returns one."), "^[a-zA-Z0-9_]+$"),
			typed("inputNumber", "integer"),
			timeout(wasm.DefaultTimeout, wasm.MaxTimeout)),
		Output: object(2, property{"result", &shape{AnyOf: []*shape{{Type: "number"}, {Type: "string"}},
			Description: "A string for NaN, an infinity, or an integer beyond 2^53."}}, typed("executionTimeMs", "number")),
	}}
	if m.Isolation == manifest.WASM {
		return all[1:]
	}
	return append(all, dataTools()...)
}

func executeCode(m *manifest.Manifest) *tool {
	return &tool{
		Name: "execute_code", run: (*Server).executeCode,
		Description: "Run code in a fresh sandbox, and get its output and exit code. It starts in /app/scratch (32 MiB) and may also write to /tmp. " +
			"It has no network and none of the user's files, unless the operator granted them. No process outlives the call, " +
			"and no file does unless the call names a workspace. JavaScript is Node.js without eval.",
		Input: input(2,
			choice("language", "shell is POSIX sh.", "shell", "python", "javascript"),
			words("code", maxCode, "The program."),
			words("stdin", maxStdin, "Its standard input."),
			timeout(timeouts(m)),
			workspaceName("Keep the files of /app/scratch under this name, for later calls and the data tools.")),
		Output: object(7, typed("stdout", "string"), typed("stderr", "string"), typed("exitCode", "integer"), typed("timedOut", "boolean"),
			typed("truncated", "boolean"), typed("executionTimeMs", "number"), typed("isolation", "string"), typed("outOfMemory", "boolean")),
	}
}

func dataTools() []*tool {
	const which = `The workspace; "` + defaultWorkspace + `" if left out. execute_code sees it when given the same name.`
	path := func(about string) property { return words("path", 4000, about) }
	readOnly := map[string]bool{"readOnlyHint": true, "openWorldHint": false}
	return []*tool{{
		Name: "read_data", run: (*Server).readData, Annotations: readOnly,
		Description: "Read a file of a workspace, or one that the operator granted. What is not UTF-8 comes as base64.",
		Input: input(1, path("Relative to the workspace, or absolute for a granted file."), workspaceName(which),
			choice("encoding", "Ask for base64 even if it is text.", "utf8", "base64"),
			between("offset", 0, 1<<53, "The byte to start at."),
			between("limit", 4, maxRead, fmt.Sprintf("The most bytes to return; %d by default.", maxOutput))),
		Output: object(5, typed("path", "string"), typed("content", "string"), typed("encoding", "string"), typed("size", "integer"),
			typed("truncated", "boolean"), typed("nextOffset", "integer")),
	}, {
		Name: "write_data", run: (*Server).writeData, Annotations: map[string]bool{"idempotentHint": true, "openWorldHint": false},
		Description: "Make or replace a file of a workspace, with the folders above it. A workspace holds 32 MiB, and expires after an hour unused.",
		Input: input(2, path("Relative to the workspace."), typed("content", "string"), workspaceName(which),
			choice("encoding", "That of content; utf8 by default.", "utf8", "base64")),
		Output: object(3, typed("path", "string"), typed("size", "integer"), typed("workspace", "string")),
	}, {
		Name: "list_data", run: (*Server).listData, Annotations: readOnly,
		Description: "List a folder of a workspace, or one that the operator granted.",
		Input:       input(0, path("Relative to the workspace, or absolute for a granted folder; the workspace itself by default."), workspaceName(which)),
		Output: object(3, typed("path", "string"), property{"entries", &shape{Type: "array",
			Items: object(3, typed("name", "string"), choice("type", "", "file", "directory", "symlink", "other"), typed("size", "integer"))}},
			typed("truncated", "boolean")),
	}}
}
