package approval_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

type result struct {
	decision approval.Decision
	err      error
}

var yes = approval.Decision{Approved: true, By: approval.Terminal}

func ask(ctx context.Context, t *testing.T) (d dirs.Dirs, id string, done <-chan result) {
	d, results := dirs.Under(t.TempDir(), ""), make(chan result, 1)
	go func() {
		decision, err := approval.Await(ctx, d.State, approval.Item{Kind: approval.Call, Server: "files", Detail: "delete all", Expires: time.Now().Add(time.Hour)})
		results <- result{decision, err}
	}()
	testbed.Eventually(t, "the question", func() bool {
		items, _ := approval.Waiting{}.Pending(d)
		for _, item := range items {
			id = item.ID
		}
		return id != ""
	})
	return d, id, results
}

func TestADecisionReachesTheAskerOnce(t *testing.T) {
	for _, want := range []approval.Decision{yes, {By: approval.Dashboard}} {
		d, id, done := ask(t.Context(), t)
		testbed.Must(t, approval.Waiting{}.Decide(d, id, want))
		if err := (approval.Waiting{}).Decide(d, id, yes); !errors.Is(err, approval.ErrGone) {
			t.Errorf("a second decision: %v", err)
		}
		if got := <-done; got != (result{want, nil}) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestApprovingAnAlteredQuestionApprovesNothing(t *testing.T) {
	d, id, done := ask(t.Context(), t)
	path := filepath.Join(d.State, "approvals", id, "question.json")
	data, err := os.ReadFile(path)
	testbed.Must(t, err)
	testbed.WriteFile(t, path, string(bytes.Replace(data, []byte("delete all"), []byte("read one"), 1)))
	testbed.Must(t, approval.Waiting{}.Decide(d, id, yes))
	if got := <-done; got.decision.Approved || got.err == nil || fault.From(got.err).Code != "approval_lost" {
		t.Errorf("got %v", got)
	}
}

func TestAWithdrawnQuestionCantBeApproved(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	d, id, done := ask(ctx, t)
	cancel()
	if got := <-done; !errors.Is(got.err, context.Canceled) {
		t.Errorf("got %v", got)
	}
	if err := (approval.Waiting{}).Decide(d, id, yes); !errors.Is(err, approval.ErrGone) {
		t.Errorf("deciding: %v", err)
	}
}

func TestAQuestionExpires(t *testing.T) {
	for _, expires := range []time.Time{{}, time.Now().Add(150 * time.Millisecond)} {
		if decision, err := approval.Await(t.Context(), t.TempDir(), approval.Item{Expires: expires}); decision.Approved || !errors.Is(err, approval.ErrExpired) {
			t.Errorf("got %v, %v", decision, err)
		}
	}
}

func TestTheQuestionOfAKilledProcessIsSwept(t *testing.T) {
	d := dirs.Under(t.TempDir(), "")
	dir := filepath.Join(d.State, "approvals", "abc")
	testbed.WriteFile(t, filepath.Join(dir, "question.json"), `{"version":1,"id":"abc","expires":"2999-01-01T00:00:00Z"}`)
	items, err := approval.Waiting{}.Pending(d)
	if _, gone := os.Stat(dir); len(items) != 0 || err != nil || gone == nil {
		t.Errorf("got %v, %v, %v", items, err, gone)
	}
}

func TestANewerQuestionIsNamedAndHidesNoOther(t *testing.T) {
	d, id, done := ask(t.Context(), t)
	dir := filepath.Join(d.State, "approvals", "newer")
	unlock, err := atomicfile.Lock(t.Context(), filepath.Join(dir, "lock"), 0)
	testbed.Must(t, err)
	defer unlock()
	testbed.WriteFile(t, filepath.Join(dir, "question.json"), `{"version":2,"id":{}}`)
	if items, err := (approval.Waiting{}).Pending(d); len(items) != 1 || err == nil || fault.From(err).Code != "approval_newer" {
		t.Errorf("%v, %v", items, err)
	}
	testbed.Must(t, approval.Waiting{}.Decide(d, id, yes))
	testbed.Must(t, (<-done).err)
}
