// Package serve tests many servers behind one endpoint, the bridge between the
// protocol eras, and supervision, through the real binary.
package serve
