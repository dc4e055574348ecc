package tenant

import (
	"cmp"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// The defaults of a quota. Calls have none.
const (
	defaultRequests  = 128
	defaultSessions  = 16
	defaultSandboxes = 64
)

// meter holds one tenant to its quota.
type meter struct {
	log    audit.Recorder
	notify func(string)

	mu        sync.Mutex
	quota     config.Quota
	calls     *rate.Limiter
	sandboxes int
	recorded  map[string]time.Time // by limit
}

func newMeter(log audit.Recorder, notify func(string)) *meter {
	return &meter{log: log, notify: notify, recorded: map[string]time.Time{}}
}

func (m *meter) set(q config.Quota) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if q.Calls.Calls == 0 {
		m.calls = nil
	} else if q.Calls != m.quota.Calls {
		m.calls = rate.NewLimiter(rate.Limit(float64(q.Calls.Calls)/q.Calls.Per.Seconds()), q.Calls.Calls)
	}
	m.quota = config.Quota{
		Calls: q.Calls, Requests: cmp.Or(q.Requests, defaultRequests), Sessions: cmp.Or(q.Sessions, defaultSessions), Sandboxes: cmp.Or(q.Sandboxes, defaultSandboxes),
	}
}

// rested reports whether forgetting the meter would give the tenant nothing.
func (m *meter) rested() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sandboxes == 0 && (m.calls == nil || m.calls.Tokens() >= float64(m.calls.Burst()))
}

func (m *meter) Request(open int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.atMost("requests", m.quota.Requests, open)
}

func (m *meter) Session(open int, evict func() bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if open > m.quota.Sessions && evict() {
		open--
	}
	return m.atMost("sessions", m.quota.Sessions, open)
}

func (m *meter) Call(tool string) (wait time.Duration, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.calls == nil || m.calls.Allow() {
		return 0, nil
	}
	wait = time.Duration((1 - m.calls.Tokens()) / float64(m.calls.Limit()) * float64(time.Second))
	return wait, m.refuse("calls", tool, fault.New(fault.ExitFailed, "quota", "this tenant may make %v", m.quota.Calls))
}

// sandbox counts one until it is released.
func (m *meter) sandbox() (release func(), err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.atMost("sandboxes", m.quota.Sandboxes, m.sandboxes+1); err != nil {
		return nil, err
	}
	m.sandboxes++
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.sandboxes--
	}, nil
}

func (m *meter) atMost(limit string, most, wanted int) error {
	if wanted <= most {
		return nil
	}
	return m.refuse(limit, "", fault.New(fault.ExitFailed, "quota", "this tenant has as many %s open as it may, which is %d", limit, most))
}

// refuse records each limit at most once a second, so that one tenant can't flood the log of all.
func (m *meter) refuse(limit, tool string, f *fault.Error) error {
	f = f.Fix("try again later, or ask the operator to raise quota.%s", limit)
	if time.Since(m.recorded[limit]) >= time.Second {
		m.recorded[limit] = time.Now()
		if err := m.log.Record(audit.Record{Event: audit.LimitHit, Tool: tool, Target: "quota." + limit, Code: f.Code, Reason: f.Reason, Remedy: f.Remedy}); err != nil {
			m.notify(err.Error())
		}
	}
	return f
}
