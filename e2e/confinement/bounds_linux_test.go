package confinement

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestConnectsThatBlockAreBounded(t *testing.T) {
	crowd := testbed.Build(t, "./e2e/confinement/crowd")
	testbed.NewUser(t).Run("exec", "--", crowd, "300", "44").Want(t, 0, "256 connected, 44 refused")
}
