package status

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestANewerProcessIsListedAsSuch(t *testing.T) {
	state := t.TempDir()
	base := filepath.Join(folder(state), "1-7")
	unlock, err := atomicfile.Lock(t.Context(), base+".lock", 0)
	testbed.Must(t, err)
	defer unlock()
	testbed.WriteFile(t, base+".json", `{"version":2,"pid":7,"servers":{}}`)
	if all, err := Read(state); err != nil || len(all) != 1 || all[0].PID != 7 || !strings.Contains(all[0].Command, "newer") {
		t.Errorf("%+v, %v", all, err)
	}
}
