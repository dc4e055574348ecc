//go:build !linux

package config

// beingWritten can't be told here.
func beingWritten(string) bool { return false }
