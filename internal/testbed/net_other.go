//go:build !linux

package testbed

import (
	"errors"
	"testing"
)

func rerun(t *testing.T) { t.Skip("test hosts need Linux's namespaces") }

func (*Net) connect() {}

func cover(string, string) error { return errors.ErrUnsupported }
