package stdio

import (
	"os"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestUnreadInputIsBounded(t *testing.T) {
	r, pipe, err := os.Pipe()
	testbed.Must(t, err)
	defer r.Close()
	w, line := &writer{pipe: pipe}, make([]byte, 16<<20)
	defer w.close()
	for range maxBacklog / len(line) {
		testbed.Must(t, w.write(line))
	}
	if err := w.write(line); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("past the limit: %v", err)
	}
}
