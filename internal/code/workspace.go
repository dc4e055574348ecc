package code

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bulkhead/bulkhead/internal/runner"
	"github.com/bulkhead/bulkhead/sandbox"
)

const (
	defaultWorkspace = "default"
	workspaceLife    = time.Hour
	// Workspaces are in memory, so there are only so many for a client, and for a process.
	maxOfClient  = 16
	maxOfProcess = 64
)

type key struct{ client, name string }

type workspace struct {
	box *sandbox.Sandbox
	// turn is taken before a place among the running, which a queue for one workspace would else fill.
	turn    chan struct{}
	holders int
	used    time.Time
	expiry  *time.Timer
}

// workspaces are those of one connection.
type workspaces struct {
	pool  *runner.Pool
	total *atomic.Int32

	mu   sync.Mutex
	open map[key]*workspace
}

// hold waits for a workspace's turn. It doesn't expire until it is released.
func (ws *workspaces) hold(ctx context.Context, k key, create bool) (box *sandbox.Sandbox, release func(), err error) {
	w, err := ws.find(k, create)
	if err != nil {
		return nil, nil, err
	}
	leave := func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		w.holders, w.used = w.holders-1, time.Now()
		w.expiry.Reset(workspaceLife)
	}
	select {
	case w.turn <- struct{}{}:
		return w.box, func() {
			<-w.turn
			leave()
		}, nil
	case <-ctx.Done():
		leave()
		return nil, nil, ctx.Err()
	}
}

// errNoWorkspace is the error for a workspace that holds nothing, as far as a client can know.
type errNoWorkspace string

func (name errNoWorkspace) Error() string {
	return fmt.Sprintf("there is no workspace %q: write_data or execute_code makes one, and it expires after an hour unused", string(name))
}

func (ws *workspaces) find(k key, create bool) (*workspace, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.open[k]
	if w == nil && !create {
		return nil, errNoWorkspace(k.name)
	}
	if w == nil {
		if err := ws.makeRoom(k.client); err != nil {
			return nil, err
		}
		w = &workspace{box: runner.Share(ws.pool, true).(*sandbox.Sandbox), turn: make(chan struct{}, 1)}
		w.expiry = time.AfterFunc(workspaceLife, func() {
			ws.mu.Lock()
			defer ws.mu.Unlock()
			if ws.open[k] == w && w.holders == 0 && time.Since(w.used) >= workspaceLife {
				ws.remove(k)
			}
		})
		ws.open[k] = w
	}
	w.holders++
	return w, nil
}

// makeRoom counts one more workspace. Those that are empty give way.
func (ws *workspaces) makeRoom(client string) error {
	own := 0
	for k, w := range ws.open {
		if k.client != client {
			continue
		}
		if files, _ := w.box.ListFiles(context.Background(), "."); len(files) == 0 && w.holders == 0 {
			ws.remove(k)
		} else {
			own++
		}
	}
	if own >= maxOfClient {
		return fmt.Errorf("you have %d workspaces, which is the most: use one of them, or empty one", maxOfClient)
	}
	if ws.total.Add(1) > maxOfProcess {
		ws.total.Add(-1)
		return fmt.Errorf("this server holds %d workspaces, which is the most: use one that you have, or try later", maxOfProcess)
	}
	return nil
}

func (ws *workspaces) remove(k key) {
	ws.open[k].expiry.Stop()
	ws.open[k].box.Close()
	delete(ws.open, k)
	ws.total.Add(-1)
}

func (ws *workspaces) any() bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return len(ws.open) > 0
}

func (ws *workspaces) close() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for k := range ws.open {
		ws.remove(k)
	}
}
