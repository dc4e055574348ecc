//go:build !full || !linux

package testbed

import "testing"

var backends = []Backend{{Name: "native"}}

func (Backend) prepare(*testing.T) func(*User) { return nil }
