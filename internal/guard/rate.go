package guard

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// mostPaused bounds the calls whose next round is not counted again.
const mostPaused = 1024

// rates counts a server's calls, over all its clients and processes in this gateway.
type rates struct {
	mu      sync.Mutex
	windows map[limit]*window
	paused  map[[sha256.Size]byte]int
}

// limit is a rate for one tool under one rule, or for the server if tool is empty.
type limit struct{ rule, tool string }

// window holds the times of the latest calls, oldest first.
type window struct {
	times []time.Time
	rate  manifest.Rate
}

// wait is how long it is until there is room for a call.
func (w *window) wait(now time.Time) time.Duration {
	for len(w.times) > 0 && now.Sub(w.times[0]) >= w.rate.Per {
		w.times = w.times[1:]
	}
	if len(w.times) < w.rate.Calls {
		return 0
	}
	return w.times[len(w.times)-w.rate.Calls].Add(w.rate.Per).Sub(now)
}

// admit counts a call against each of its limits, or against none if one has no room.
func (r *rates) admit(c *Call) *fault.Error {
	tools := &c.Manifest.Tools
	if tools.Rate.Calls == 0 && len(tools.Rules) == 0 {
		return nil
	}
	limits := map[limit]manifest.Rate{}
	if tools.Rate.Calls > 0 {
		limits[limit{}] = tools.Rate
	}
	for _, rule := range tools.RulesFor(c.Tool) {
		if rule.Rate.Calls > 0 {
			limits[limit{rule.Match, c.Tool}] = rule.Rate
		}
	}
	if len(limits) == 0 {
		return nil
	}
	if !r.resume(c) {
		if f := r.take(limits, time.Now()); f != nil {
			return f
		}
	}
	first := c.Call
	c.Call = first.Via(first.Request, func(response *wire.Message, err error) {
		if err == nil && response.Get("result", "resultType").Text() == "input_required" {
			r.pause(round(first.Request, response.Get("result", "requestState")))
		}
		first.Reply(response, err)
	})
	return nil
}

func (r *rates) take(limits map[limit]manifest.Rate, now time.Time) *fault.Error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.windows == nil {
		r.windows = map[limit]*window{}
	}
	var longest time.Duration
	var full limit
	for l, rate := range limits {
		if r.windows[l] == nil {
			r.windows[l] = &window{}
		}
		r.windows[l].rate = rate
		if wait := r.windows[l].wait(now); wait > longest {
			longest, full = wait, l
		}
	}
	if longest > 0 {
		what, key := "this server", "tools.rate"
		if full.tool != "" {
			what, key = "the tool "+quote(full.tool), "tools.rules."+full.rule+".rate"
		}
		return fault.New(fault.ExitFailed, "rate_limited", "%s is at its rate limit of %s; try again in %s", what, limits[full], (longest+time.Second-1).Truncate(time.Second)).
			Fix("to allow more, raise %s in the server's entry", key)
	}
	for l := range limits {
		r.windows[l].times = append(r.windows[l].times, now)
	}
	return nil
}

// round names the request that continues a call which has paused for input.
func round(request *wire.Message, state wire.Value) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %s", request.Get("params", "name").Text(), state.Text(), request.Get("params", "arguments").Canonical()))
}

func (r *rates) pause(key [sha256.Size]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.paused == nil || len(r.paused) >= mostPaused {
		r.paused = map[[sha256.Size]byte]int{}
	}
	r.paused[key]++
}

// resume reports whether a request continues a call that has been counted. Each pause lets one do so.
func (r *rates) resume(c *Call) bool {
	state := c.Request.Get("params", "requestState")
	if state == nil && c.Request.Get("params", "inputResponses") == nil {
		return false
	}
	key := round(c.Request, state)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.paused[key] == 0 {
		return false
	}
	if r.paused[key]--; r.paused[key] == 0 {
		delete(r.paused, key)
	}
	return true
}
