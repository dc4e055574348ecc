// Package limits meets, on the real binary, the limits that no package's own tests can reach.
package limits
