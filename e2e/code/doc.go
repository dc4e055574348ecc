// Package code tests the code tools through the binary, and package sandbox from outside the module.
package code
