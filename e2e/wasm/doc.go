// Package wasm tests isolation: wasm and execute_wasm through the real binary.
package wasm
