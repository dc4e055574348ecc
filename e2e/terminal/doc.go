// Package terminal tests help, completion and colour on the real binary.
package terminal
