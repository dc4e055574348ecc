// Package container tests what is particular to containers, on real engines.
// What every backend must do is in e2e/confinement.
package container
