// Package gvisor tests what is particular to runsc alone. The confinement suite covers the rest.
package gvisor
