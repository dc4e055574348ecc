package learn

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestADraftsRefusalsAreBounded(t *testing.T) {
	file, try := teach(t, newCaller(t), []string{"server"})
	testbed.Must(t, file.change(func(d *Draft) { d.Refused = make([]Refusal, 99) }))
	// These are judged as data, and refused as inward.
	try("10.0.0.1:100")
	try("10.0.0.1:101")
	d, err := file.Read()
	if testbed.Must(t, err); len(d.Refused) != 100 || d.Refused[99].Target != "10.0.0.1:100" {
		t.Errorf("%d refusals, ending with %+v", len(d.Refused), d.Refused[98:])
	}
}
