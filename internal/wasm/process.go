package wasm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/wasm/worker"
)

const (
	// workerMemory holds the compiler, the guest's stack and its tables beside its memory.
	workerMemory = 1 << 30
	startTimeout = time.Minute
	// lastWords is how long a worker that has closed its pipes gets to show how it ended.
	lastWords = 2 * time.Second
)

// process is the gateway's side of one worker.
type process struct {
	kill  func()
	ready chan struct{} // closed once the fields below are set

	err               error
	compartment       *compartment.Compartment
	requests, answers *os.File
}

// live starts the worker, and ends it with the context.
func (w *process) live(life context.Context, host compartment.Host, name string) {
	defer w.kill()
	if w.err = w.start(life, host, name); w.err == nil {
		context.AfterFunc(life, w.compartment.Kill)
		w.err = w.awaitGreeting()
	}
	close(w.ready)
	if w.err == nil {
		select {
		case <-life.Done():
		case <-w.compartment.Done():
		}
	}
	if w.compartment != nil {
		w.compartment.Kill()
		w.compartment.Wait()
	}
	w.requests.Close()
	w.answers.Close()
}

func (w *process) start(ctx context.Context, host compartment.Host, name string) error {
	binary, err := os.Executable()
	if err != nil {
		return cannotStart(err)
	}
	opts := compartment.Options{
		Manifest: &manifest.Manifest{
			Name: name, Origin: manifest.Origin{Worker: true}, Isolation: manifest.Native, Network: manifest.Network{Mode: manifest.None},
			Limits: manifest.Limits{Memory: workerMemory, Pids: 32, BestEffort: true},
			// One thread of Go: the collector never waits on a guest, and a compile takes one core.
			Env: map[string]string{"GOMAXPROCS": "1", "GOMEMLIMIT": fmt.Sprint(workerMemory / 2)},
		},
		Program:   program.Program{Path: binary, Args: []string{worker.Name}},
		Throwaway: true,
	}
	var stdin, stdout *os.File
	if stdin, w.requests, err = os.Pipe(); err != nil {
		return cannotStart(err)
	}
	defer stdin.Close()
	if w.answers, stdout, err = os.Pipe(); err != nil {
		return cannotStart(err)
	}
	defer stdout.Close()
	opts.Stdin, opts.Stdout = stdin, stdout
	// A worker's limits are nobody's to raise, and its caller hears of them in the error.
	host.Notify = func(string) {}
	if w.compartment, err = compartment.Start(ctx, host, opts); err != nil {
		return cannotStart(err)
	}
	return nil
}

func cannotStart(err error) error {
	return fault.NoSandbox("wasm_no_sandbox", "WebAssembly runs only inside the native sandbox, which can't be made: %s", fault.From(err).Reason).
		Fix("see: bulkhead doctor")
}

func (w *process) awaitGreeting() error {
	greeting := make([]byte, len(worker.Greeting))
	err := w.answers.SetReadDeadline(time.Now().Add(startTimeout))
	if err == nil {
		_, err = io.ReadFull(w.answers, greeting)
	}
	if err != nil || string(greeting) != worker.Greeting {
		return refuse("wasm_worker_failed", "the worker did not start").Fix("if Bulkhead was upgraded while it ran, restart it")
	}
	return nil
}

func (w *process) alive() bool {
	select {
	case <-w.compartment.Done():
		return false
	default:
		return true
	}
}

// exchange makes one call. After an error the worker is of no further use.
func (w *process) exchange(ctx context.Context, call Call) (answer worker.Answer, took time.Duration, err error) {
	keep := context.AfterFunc(ctx, w.kill)
	request := worker.Request{ID: rand.Uint64(), Input: call.Input, Function: call.Function, Module: call.Module}
	start := time.Now()
	deadline := start.Add(call.timeout())
	if err = errors.Join(w.requests.SetWriteDeadline(deadline), w.answers.SetReadDeadline(deadline)); err == nil {
		err = request.Send(w.requests)
	}
	if err == nil {
		answer, err = worker.ReadAnswer(w.answers, request.ID)
	}
	took = time.Since(start)
	switch {
	case !keep():
		err = ctx.Err()
	case took >= call.timeout():
		err = fault.New(fault.ExitTimeout, "wasm_timeout", "the call timed out: it was stopped after %d ms", call.timeout().Milliseconds()).
			Fix("do less in one call, or raise its time-out, which can be up to %d ms", MaxTimeout.Milliseconds())
	case err != nil:
		err = w.failure(err)
	}
	return answer, took, err
}

func (w *process) failure(err error) error {
	if !errors.Is(err, worker.ErrMalformed) {
		defer time.AfterFunc(lastWords, w.kill).Stop()
		exit := w.compartment.Wait()
		if slices.Contains(exit.Limits, string(backend.Memory)) {
			return refuse("wasm_memory_limit", "the worker ran out of memory at its limit of %d MiB", workerMemory>>20).Fix("send a simpler module")
		}
		err = fmt.Errorf("it ended with %s", exit)
	}
	return refuse("wasm_worker_failed", "the worker failed on this module: %w", err).Fix("check that the module is valid; the next call gets a new worker")
}
