//go:build !linux

package stdio

func widen(uintptr) {}
