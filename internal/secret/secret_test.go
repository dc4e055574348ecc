package secret

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func newDirs(t *testing.T) dirs.Dirs {
	t.Setenv(storeVariable, "file")
	return dirs.Under(t.TempDir(), t.TempDir())
}

func file(t *testing.T, content string) manifest.Source {
	return manifest.Source{Kind: manifest.FromFile, Ref: testbed.WriteFile(t, filepath.Join(t.TempDir(), "token"), content)}
}

func shell(t *testing.T, script string) manifest.Source {
	return manifest.Source{Kind: manifest.FromCommand, Command: []string{testbed.Tool(t, "sh"), "-c", script}}
}

func resolve(t *testing.T, d dirs.Dirs, s manifest.Secret) (Set, error) {
	return Resolve(t.Context(), d, map[string]manifest.Secret{"TOKEN": s})
}

func wantValue(t *testing.T, v *Value, want string) {
	t.Helper()
	if got, err := v.Get(t.Context()); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestSources(t *testing.T) {
	d := newDirs(t)
	t.Setenv("A", "tok en\r")
	testbed.Must(t, OpenStore(d).Set(t.Context(), "a", "tok en"))
	testbed.WriteFile(t, filepath.Join(d.UserHome, "at-home"), "tok en\n")
	for _, from := range []manifest.Source{
		{Kind: manifest.FromEnv, Ref: "A"}, {Kind: manifest.FromKeyring, Ref: "a"},
		file(t, "tok en"), file(t, "\ufefftok en\r\n\r\n"), file(t, "\xff\xfet\x00o\x00k\x00 \x00e\x00n\x00\r\x00\n\x00"),
		shell(t, "echo noise >&2; cat at-home"),
	} {
		set, err := resolve(t, d, manifest.Secret{From: from})
		testbed.Must(t, err)
		wantValue(t, set["TOKEN"], "tok en")
	}
	for _, value := range []string{"", "two\nlines"} {
		set, err := resolve(t, d, manifest.Secret{From: file(t, value), Expose: true})
		testbed.Must(t, err)
		wantValue(t, set["TOKEN"], value)
	}
}

func TestErrorsNameTheSecretAndNotItsValue(t *testing.T) {
	d := newDirs(t)
	for want, from := range map[string]manifest.Source{
		"is not set":            {Kind: manifest.FromEnv, Ref: "BULKHEAD_UNSET"},
		"bulkhead secret set a": {Kind: manifest.FromKeyring, Ref: "a"},
		"absent":                {Kind: manifest.FromFile, Ref: filepath.Join(d.Config, "absent")},
		"not a regular file":    {Kind: manifest.FromFile, Ref: d.Config},
		"not found":             {Kind: manifest.FromCommand, Command: []string{"bulkhead-absent"}},
		"is empty":              file(t, " \n"),
		"line break":            file(t, "CANARY\r\nHost: other"),
		"NUL":                   file(t, "CANARY\x00"),
		"larger than 64 KiB":    file(t, strings.Repeat("a", MaxSize+1)),
		"larger than":           shell(t, "yes CANARY"),
		"exit status 3":         shell(t, "echo CANARY; echo CANARY >&2; exit 3"),
	} {
		_, err := resolve(t, d, manifest.Secret{From: from})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.HasPrefix(got, "secret TOKEN: ") || strings.Contains(got, "CANARY") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	_, err := Resolve(t.Context(), d, map[string]manifest.Secret{"A": {From: file(t, "")}, "B": {From: file(t, "")}})
	if got := fmt.Sprint(err); !strings.Contains(got, "secret A") || !strings.Contains(got, "secret B") {
		t.Errorf("want both names, got %v", err)
	}
}

func TestCommandTimesOut(t *testing.T) {
	defer func(d time.Duration) { commandTimeout = d }(commandTimeout)
	commandTimeout = 50 * time.Millisecond
	if _, err := resolve(t, newDirs(t), manifest.Secret{From: shell(t, "echo part; sleep 60")}); !strings.Contains(fmt.Sprint(err), "no answer") {
		t.Errorf("got %v", err)
	}
}

func TestTTL(t *testing.T) {
	d, from := newDirs(t), file(t, "first")
	from.TTL = time.Hour
	synctest.Test(t, func(t *testing.T) {
		set, err := resolve(t, d, manifest.Secret{From: from})
		testbed.Must(t, err)
		testbed.WriteFile(t, from.Ref, "second")
		wantValue(t, set["TOKEN"], "first")
		time.Sleep(time.Hour)
		wantValue(t, set["TOKEN"], "second")

		testbed.Must(t, os.Remove(from.Ref))
		time.Sleep(time.Hour)
		for range 2 {
			if got, err := set["TOKEN"].Get(t.Context()); got != "" || err == nil {
				t.Errorf("after a failed refresh: %q, %v", got, err)
			}
			testbed.WriteFile(t, from.Ref, "third")
		}
		time.Sleep(retryAfter)
		wantValue(t, set["TOKEN"], "third")
		if got := set.Mask("first second third"); got != "[secret] [secret] [secret]" {
			t.Errorf("masked: %s", got)
		}
	})
}

func TestOneReadAtATime(t *testing.T) {
	v := newValue(newDirs(t), "TOKEN", manifest.Secret{From: shell(t, "printf x >>runs; sleep 0.1; cat runs")})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := v.Get(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() { wantValue(t, v, "x") })
	}
	wg.Wait()
}

func TestValuesCannotBePrinted(t *testing.T) {
	set, err := resolve(t, newDirs(t), manifest.Secret{From: file(t, "CANARY")})
	testbed.Must(t, err)
	for _, holder := range []any{set, *set["TOKEN"], struct{ hidden Set }{set}, struct{ hidden Value }{*set["TOKEN"]}} {
		encoded, err := json.Marshal(holder)
		testbed.Must(t, err)
		if got := fmt.Sprintf("%v %+[1]v %#[1]v %[1]s %[1]q %s", holder, encoded); strings.Contains(got, "CANARY") {
			t.Error(got)
		}
	}
}

func TestStoreWithManyWriters(t *testing.T) {
	d := newDirs(t)
	value := strings.Repeat("\xff\n", 8<<10)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			name := fmt.Sprint("oauth/", i)
			err := OpenStore(d).Set(t.Context(), name, value)
			if got, getErr := OpenStore(d).Get(t.Context(), name); err != nil || got != value {
				t.Error(name, err, getErr)
			}
		})
	}
	wg.Wait()
	s := OpenStore(d)
	testbed.Must(t, s.Remove(t.Context(), "oauth/0"))
	if entries, err := s.List(); len(entries) != 7 || entries[0] != (Entry{"oauth/1", InFile}) {
		t.Error(entries, err)
	}
	if err := s.Remove(t.Context(), "oauth/0"); !errors.Is(err, ErrNotFound) {
		t.Error(err)
	}
	info, err := os.Stat(s.File())
	testbed.Must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Error(info.Mode())
	}
}

func TestStoreLeavesAFileThatItCannotRead(t *testing.T) {
	s := OpenStore(newDirs(t))
	for content, want := range map[string]string{
		"": "damaged", `{"version": 1, "secrets": {"a": CANARY`: "damaged", `{"version": 1, "secrets": {"a": {}}}`: "damaged", `{"version": 2, "secrets": []}`: "version 2",
	} {
		testbed.WriteFile(t, s.File(), content)
		err := s.Set(t.Context(), "b", "value")
		if after, _ := os.ReadFile(s.File()); string(after) != content || !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%q: %v, and it became %q", content, err, after)
		}
	}
}
