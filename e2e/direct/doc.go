// Package direct tests network.mode: direct through the real binary, on real
// engines in a network namespace that has no route out.
package direct
