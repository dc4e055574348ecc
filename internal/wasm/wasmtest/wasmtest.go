// Package wasmtest assembles small WebAssembly modules for tests.
package wasmtest

import (
	"encoding/binary"
	"slices"

	"github.com/bulkhead/bulkhead/internal/wasm/module"
)

// The value types.
const (
	I32 = "\x7f"
	I64 = "\x7e"
	F32 = "\x7d"
	F64 = "\x7c"
)

// Instructions. Those without a comment take no operand.
const (
	Unreachable = "\x00"
	Loop        = "\x03\x40"
	If          = "\x04\x40"
	End         = "\x0b"
	Again       = "\x0c\x00" // br 0
	AgainIf     = "\x0d\x00" // br_if 0
	Drop        = "\x1a"
	Input       = "\x20\x00" // local.get 0
	Load        = "\x28\x02\x00"
	Store       = "\x36\x02\x00"
	Grow        = "\x40\x00"
	Add         = "\x6a"
	Sub         = "\x6b"
	Mul         = "\x6c"
	Div         = "\x6d"
	Xor         = "\x73"
	Forever     = Loop + Again + End + Unreachable
)

// Const is i32.const.
func Const(n int32) string {
	code := []byte{0x41}
	for ; n < -64 || n > 63; n >>= 7 {
		code = append(code, byte(n)|0x80)
	}
	return string(append(code, byte(n)&0x7f))
}

// Call calls a function. Imports are numbered first.
func Call(function int) string { return "\x10" + Number(function) }

// Number is an unsigned LEB128.
func Number(n int) string { return string(binary.AppendUvarint(nil, uint64(n))) }

// Func is a function. Params, Results and Locals have one type a byte.
type Func struct {
	// From is the module that it is imported from. Otherwise it is exported, if it has a Name.
	From, Name              string
	Params, Results, Locals string
	Code                    string
}

// Module is the parts that tests need.
type Module struct {
	Funcs []Func // imports first
	Pages int    // of an exported memory, if not zero
	Data  string // at address 0
	// Tables gives the starting size of each table.
	Tables []int
	// Start makes the last function the start function.
	Start bool
}

// Run is a module that exports "run", from i32 to i32, with one page of memory.
func Run(code string) []byte {
	return Module{Pages: 1, Funcs: []Func{{Name: "run", Params: I32, Results: I32, Locals: I32, Code: code}}}.Bytes()
}

// Bytes is the module in the binary format.
func (m Module) Bytes() []byte {
	const types, imports, funcs, tables, memories, exports, start, code, data = 1, 2, 3, 4, 5, 7, 8, 10, 11
	var sections [data + 1][]string
	add := func(id int, item string) { sections[id] = append(sections[id], item) }
	for i, f := range m.Funcs {
		add(types, "\x60"+sized(f.Params)+sized(f.Results))
		if f.From != "" {
			add(imports, sized(f.From)+sized(f.Name)+"\x00"+Number(i))
			continue
		}
		add(funcs, Number(i))
		locals := Number(len(f.Locals))
		for j := range len(f.Locals) {
			locals += "\x01" + f.Locals[j:j+1]
		}
		add(code, sized(locals+f.Code+End))
		if f.Name != "" {
			add(exports, sized(f.Name)+"\x00"+Number(i))
		}
	}
	for _, size := range m.Tables {
		add(tables, "\x70\x00"+Number(size))
	}
	if m.Pages > 0 {
		add(memories, "\x00"+Number(m.Pages))
		add(exports, sized("memory")+"\x02\x00")
	}
	if m.Data != "" {
		add(data, "\x00"+Const(0)+End+sized(m.Data))
	}
	out := []byte(module.Header)
	for id, items := range sections {
		content := []byte(Number(len(items)))
		for _, item := range items {
			content = append(content, item...)
		}
		if id == start && m.Start {
			content = []byte(Number(len(m.Funcs) - 1))
		} else if items == nil {
			continue
		}
		out = slices.Concat(out, []byte{byte(id)}, []byte(sized(string(content))))
	}
	return out
}

func sized(s string) string { return Number(len(s)) + s }
