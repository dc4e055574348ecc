package guard

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/schema"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// mostAudiences bounds the catalogs of one list.
const mostAudiences = 32

// catalog is a whole list, as it was at one time. It is not changed once it is kept.
type catalog struct {
	entries map[string]*entry
	// err is why the list could not be read.
	err error
	// What held when the reading began:
	manifest *manifest.Manifest
	changes  int64
	serial   int
}

// entry is what is listed under one name.
type entry struct {
	definitions []wire.Value
	held        bool

	compile sync.Once
	schemas []*schema.Schema // nil for one that can't be used
}

// waiter is a request that waits for a list. Whoever takes it answers it.
type waiter struct {
	// prepare may block. It returns the step that goes on with the request.
	prepare func() func()
	taken   atomic.Bool
}

// audience tells apart the clients that one process may show different lists.
func (l *listing) audience(request *wire.Message) wire.Value {
	if !l.screen.Stateless {
		return nil
	}
	return request.Meta(wire.MetaCapabilities)
}

func (l *listing) begin() *catalog {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reads++
	return &catalog{manifest: l.screen.guard.manifest.Load(), changes: l.screen.Changes.Load(), serial: l.reads}
}

// keep makes cat, which may be nil, the catalog for the client that sent request.
// The last to be answered counts, as it does for that client.
func (l *listing) keep(request *wire.Message, cat *catalog) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.catalogs == nil || len(l.catalogs) >= mostAudiences {
		l.catalogs = map[string]*catalog{}
	}
	l.catalogs[string(l.audience(request))] = cat
}

// current returns the catalog for the client that sent request, unless the server has said that it is out of date.
func (l *listing) current(request *wire.Message) *catalog {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.since(request, l.screen.Changes.Load())
}

// since returns a catalog that has taken in so many changes. The caller holds the lock.
func (l *listing) since(request *wire.Message, changes int64) *catalog {
	cat := l.catalogs[string(l.audience(request))]
	if cat == nil || cat.changes < changes || cat.manifest != l.screen.guard.manifest.Load() {
		return nil
	}
	return cat
}

func (cat *catalog) offers(name string) bool {
	return cat.entries[name] != nil && !cat.entries[name].held
}

// find calls then with a catalog by which to judge a name: at once if there is
// one, and else in turn, once the list is read. A name that must be listed is
// refused only by a list that is younger than the call.
func (l *listing) find(c *exchange.Call, name string, mustBeListed bool, then func(*catalog)) {
	s := l.screen
	changes := s.Changes.Load()
	l.mu.Lock()
	cat, serial, turn := l.since(c.Request, changes), l.reads, len(l.waiting) == 0
	if s.Resumes && c.Request.Get("params", "requestState").Present() {
		// A server that waits for this input may answer nothing else first.
		cat, turn = l.catalogs[""], true
	}
	l.mu.Unlock()
	if cat != nil && turn && (cat.offers(name) || !mustBeListed) {
		then(cat)
		return
	}
	l.wait(c, func() func() {
		l.mu.Lock()
		cat := l.since(c.Request, changes)
		l.mu.Unlock()
		if cat == nil || mustBeListed && !cat.offers(name) && cat.serial <= serial {
			cat = l.read(c.Request, mustBeListed)
		}
		return func() { then(cat) }
	})
}

func (l *listing) read(request *wire.Message, needed bool) *catalog {
	s, ctx := l.screen, l.screen.Ctx
	if !needed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, sparePatience)
		defer cancel()
	}
	err := s.see(request, l)
	cat := l.begin()
	var items []wire.Value
	if err == nil {
		items, err = readList(ctx, s.Peer, l.key, s.listParams(request))
	}
	switch cat.err = err; {
	case err == nil:
		l.judge(cat, request, items, true)
	case needed || s.Stateless:
		return cat // the fault may be this one request's
	case s.Ctx.Err() == nil:
		s.guard.sayOnce("its tools can't be listed, so arguments are not checked against their schemas")
	}
	l.keep(request, cat)
	return cat
}

// wait queues a request, so that requests reach the server in the order in which they came.
func (l *listing) wait(c *exchange.Call, prepare func() func()) {
	w := &waiter{prepare: prepare}
	l.mu.Lock()
	l.waiting = append(l.waiting, w)
	first := len(l.waiting) == 1
	l.mu.Unlock()
	if first {
		go l.work(w)
	}
	c.OnCancel(func(*wire.Message) {
		if !w.taken.Swap(true) {
			c.Reply(nil, exchange.ErrCancelled)
		}
	})
}

func (l *listing) work(w *waiter) {
	for w != nil {
		if !w.taken.Load() {
			if next := w.prepare(); !w.taken.Swap(true) {
				next()
			}
		}
		l.mu.Lock()
		l.waiting[0], l.waiting, w = nil, l.waiting[1:], nil
		if len(l.waiting) > 0 {
			w = l.waiting[0]
		}
		l.mu.Unlock()
	}
}
