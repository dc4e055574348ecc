package launch

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnEndlessLineOfStderrIsBroken(t *testing.T) {
	var log strings.Builder
	l := &lines{log: &log}
	if fmt.Fprint(l, strings.Repeat("x", 16<<10-1)); log.Len() > 0 {
		t.Errorf("a line was broken after %d bytes", log.Len())
	}
	if fmt.Fprint(l, "x"); log.String() != strings.Repeat("x", 16<<10)+"\n" {
		t.Errorf("%d bytes were passed on", log.Len())
	}
}
