//go:build unix

package bounded_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestEachReaderTakesItsLimitAndNoMore(t *testing.T) {
	const most = 2 << 10
	for _, read := range []func(file string) ([]byte, error){
		func(file string) ([]byte, error) { return bounded.File(file, most) },
		func(file string) ([]byte, error) { return bounded.Output(exec.Command("cat", file), most) },
		func(file string) ([]byte, error) {
			return bounded.Read(strings.NewReader(bounded.Start(file, 2*most)), most)
		},
	} {
		testbed.Limit(t, most, "it is larger than 2 KiB", func(n int) error {
			data, err := read(testbed.WriteFile(t, filepath.Join(t.TempDir(), "file"), strings.Repeat("x", n)))
			if err == nil && len(data) != n || err != nil && (data != nil || !errors.Is(err, bounded.ErrTooLarge)) {
				t.Errorf("of %d bytes: %d, %v", n, len(data), err)
			}
			return err
		})
	}
}

func TestOnlyARegularFileIsRead(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	testbed.Must(t, syscall.Mkfifo(pipe, 0o600))
	for path, want := range map[string]error{pipe: bounded.ErrNotRegular, dir: bounded.ErrNotRegular, pipe + "-none": fs.ErrNotExist} {
		if _, err := bounded.File(path, 10); !errors.Is(err, want) || bounded.Start(path, 10) != "" {
			t.Errorf("%s: %v, want %v", path, err, want)
		}
	}
	if got := bounded.Start(testbed.WriteFile(t, filepath.Join(dir, "file"), "abc"), 2); got != "ab" {
		t.Errorf("a file starts with %q", got)
	}
}

func TestAProgramThatPrintsTooMuchIsKilled(t *testing.T) {
	const script = "echo too much; exec sleep 600"
	for _, cmd := range []*exec.Cmd{exec.Command("sh", "-c", script), exec.CommandContext(t.Context(), "sh", "-c", script)} {
		if _, err := bounded.Output(cmd, 3); !errors.Is(err, bounded.ErrTooLarge) || cmd.ProcessState.Exited() {
			t.Errorf("%v, %v", err, cmd.ProcessState)
		}
	}
	_, err := bounded.Output(exec.Command("sh", "-c", "echo why >&2; exit 3"), 3)
	if failed, ok := errors.AsType[*exec.ExitError](err); !ok || string(failed.Stderr) != "why\n" {
		t.Errorf("a failure lacks its words: %v", err)
	}
}

func TestPruneKeepsTheNewest(t *testing.T) {
	dir := t.TempDir()
	for i := range 4 {
		file := testbed.WriteFile(t, filepath.Join(dir, fmt.Sprint(i)), "12345")
		testbed.Must(t, os.Chtimes(file, time.Time{}, time.Now().Add(time.Duration(i)*time.Hour)))
	}
	left := func(files int, bytes int64) string {
		bounded.Prune(dir, files, bytes)
		names, _ := fs.Glob(os.DirFS(dir), "*")
		return strings.Join(names, " ")
	}
	if byCount, bySize := left(3, 100), left(3, 10); byCount != "1 2 3" || bySize != "2 3" {
		t.Errorf("left by count: %s; by size: %s", byCount, bySize)
	}
}
