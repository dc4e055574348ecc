package tier

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAFileOfTheStoreIsBounded(t *testing.T) {
	s := Open(t.TempDir()).Server("config", "a", "")
	grants := []Grant{{"allow", "a.test"}}
	testbed.Must(t, s.SetOverride(grants))
	if err := s.SetOverride([]Grant{{"allow", strings.Repeat("a", maxFileSize)}}); !strings.Contains(fmt.Sprint(err), "larger than 16 MiB") {
		t.Errorf("writing: %.200v", err)
	}
	if kept, err := s.Override(); !slices.Equal(kept, grants) {
		t.Errorf("the earlier override is lost: %v", err)
	}
	testbed.Must(t, os.Truncate(s.OverrideFile(), maxFileSize+1))
	if _, err := s.Override(); !strings.Contains(fmt.Sprint(err), "larger than 16 MiB") {
		t.Errorf("reading: %v", err)
	}
}

func TestOnlyANewerFileIsNotReplaced(t *testing.T) {
	s, r := Open(t.TempDir()), Receipt{Registry: "own", Ref: "a.b/c@1"}
	for content, replaced := range map[string]bool{`{"version":1,`: true, `{"version":2,"sha256":[]}`: false} {
		file := testbed.WriteFile(t, s.receiptFile(r.Registry, r.Ref), content)
		err := s.Keep(r)
		if now, _ := os.ReadFile(file); (string(now) != content) != replaced || errors.Is(err, errNewer) == replaced {
			t.Errorf("%s became %s (%v)", content, now, err)
		}
	}
}
