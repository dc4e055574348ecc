package cgroup

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// Ownership rests on locks and folders alone, so these tests need no cgroup.

const ownerVariable = "BULKHEAD_TEST_OWN_FOLDER_IN"

func TestMain(m *testing.M) {
	if parent := os.Getenv(ownerVariable); parent != "" {
		f, err := makeFolder(parent)
		if err != nil {
			panic(err)
		}
		fmt.Println(f.path)
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = f.remove()
		return
	}
	m.Run()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func makeAndRemove(parent string) error {
	f, err := makeFolder(parent)
	if err != nil {
		return err
	}
	if !exists(f.path) {
		return fmt.Errorf("%s was swept as it was made", f.path)
	}
	return f.remove()
}

func TestSweepTakesOnlyTheAbandoned(t *testing.T) {
	parent := t.TempDir()
	foreign := []string{"bulkhead-1", "bulkhead-mine", "000000000000002a", nameOf(42) + ".scope"}
	for _, name := range foreign {
		testbed.Must(t, os.Mkdir(filepath.Join(parent, name), 0o755))
	}
	owner := exec.Command(os.Args[0])
	owner.Env = []string{ownerVariable + "=" + parent}
	stdin, err := owner.StdinPipe()
	testbed.Must(t, err)
	defer stdin.Close()
	stdout, err := owner.StdoutPipe()
	testbed.Must(t, err)
	testbed.Must(t, owner.Start())
	path, _, err := bufio.NewReader(stdout).ReadLine()
	testbed.Must(t, err)

	testbed.Must(t, makeAndRemove(parent))
	if !exists(string(path)) {
		t.Fatal("a live owner's folder was swept")
	}
	testbed.Must(t, owner.Process.Kill())
	_ = owner.Wait()
	testbed.Must(t, makeAndRemove(parent))
	if exists(string(path)) {
		t.Error("a killed owner's folder is left")
	}
	for _, name := range foreign {
		if !exists(filepath.Join(parent, name)) {
			t.Errorf("%s is not ours, and was swept", name)
		}
	}
}

func TestConcurrentStartsKeepTheirFolders(t *testing.T) {
	parent := t.TempDir()
	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			for range 100 {
				if err := makeAndRemove(parent); err != nil {
					t.Error(err)
				}
			}
		})
	}
	starts.Wait()
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}

func TestNoLimitIsNotALimit(t *testing.T) {
	for _, limits := range []Limits{{}, {Memory: 1 << 30}, {Pids: 9}, {1 << 30, -1, 9}, {1 << 30, math.NaN(), 9}} {
		if support, err := Probe(t.Context(), limits); err == nil {
			t.Errorf("%+v is held as %+v", limits, support)
		}
	}
}
