package bridge

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func TestASubscriptionCoversThePartsOfItsResource(t *testing.T) {
	for uri, want := range map[string]bool{"file:///a": true, "file:///a/b": true, "file:///a#top": true, "dir://d/e": true, "file:///ab": false, "file:///a.txt": false, "file:///": false} {
		note := wire.NewNotification("notifications/resources/updated", wire.Object(wire.Field("uri", wire.String(uri))))
		if wants(wire.Value(`{"resourceSubscriptions":["file:///a","dir://d/"]}`), note) != want {
			t.Errorf("%s: want %t", uri, want)
		}
	}
}

func TestASubscriptionIsMadeAgainOnlyIfItsStreamBroke(t *testing.T) {
	broken := wire.NewError("0", wire.CodeInternal, "broke off", nil)
	for name, c := range map[string]struct {
		acknowledged bool
		end          *wire.Message
		want         int32
	}{
		"broken":  {true, broken, 2},
		"closed":  {true, wire.NewResult("0", wire.Object()), 1},
		"refused": {false, broken, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			var listens atomic.Int32
			FollowChanges(t.Context(), exchange.Funcs{OnCall: func(call *exchange.Call) {
				if c.acknowledged {
					call.Back.Notify(wire.NewNotification(Acknowledged, nil))
				}
				if listens.Add(1) == 1 {
					call.Reply(c.end, nil)
				}
			}}, wire.Object(), wire.Value(`{"tools":{"listChanged":true}}`), func(*wire.Message) {})
			time.Sleep(time.Hour)
			if got := listens.Load(); got != c.want {
				t.Errorf("%s: %d subscriptions, want %d", name, got, c.want)
			}
		})
	}
}
