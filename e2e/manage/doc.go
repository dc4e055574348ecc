// Package manage tests the tools of serve --manage on the real binary.
package manage
