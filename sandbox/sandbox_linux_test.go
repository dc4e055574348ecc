package sandbox_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/sandbox"
)

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "sandbox-")
	if err = errors.Join(err, os.Setenv("BULKHEAD_HOME", home)); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	m.Run()
}

func open(t *testing.T, m sandbox.Manifest) *sandbox.Sandbox {
	box, err := sandbox.New(t.Context(), m)
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, box.Close()) })
	return box
}

func shell(script string) sandbox.Command { return sandbox.Command{Args: []string{"sh", "-c", script}} }

func is(t *testing.T, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if _, ours := errors.AsType[*sandbox.Error](err); !ours || !errors.Is(err, target) {
			t.Errorf("got %v, want %v", err, target)
		}
	}
}

// begin runs a command in the background, and returns its output as it comes.
func begin(ctx context.Context, box *sandbox.Sandbox, cmd sandbox.Command) (*bufio.Scanner, <-chan error) {
	r, w := io.Pipe()
	cmd.Stdout = w
	done := make(chan error, 1)
	go func() {
		_, err := box.Exec(ctx, cmd)
		done <- err
		w.Close()
	}()
	return bufio.NewScanner(r), done
}

func TestFilesKeepTheirShape(t *testing.T) {
	box := open(t, sandbox.Manifest{Env: map[string]string{"A": "1"}, Limits: sandbox.Limits{Storage: 1 << 20}})
	_, err := box.Exec(t.Context(), shell(`mkdir d; echo x > "d/$(printf '\377')"; touch -t 200102030405 f; chmod 751 f; ln -s loop loop; ln -s d/new link; chmod 500 d`))
	testbed.Must(t, err)
	testbed.Must(t, box.WriteFile(t.Context(), "link", []byte("y\n")))
	var out strings.Builder
	cmd := shell(`stat -c '%a' d f; date -r f +%Y; cat d/* | sort; echo $A$B`)
	cmd.Stdout, cmd.Env = &out, []string{"B=2"}
	if _, err = box.Exec(t.Context(), cmd); err != nil || out.String() != "500\n751\n2001\nx\ny\n12\n" {
		t.Errorf("%q, %v", out.String(), err)
	}
	if _, err = box.ReadFile(t.Context(), "loop"); err == nil {
		t.Error("a loop of symlinks was read")
	}
	_, err = box.ReadFile(t.Context(), "missing")
	is(t, err, fs.ErrNotExist)
	_, err = box.ListFiles(t.Context(), "/etc")
	is(t, err, sandbox.ErrOutside)
	is(t, box.WriteFile(t.Context(), "big", make([]byte, 1<<20)), sandbox.ErrQuota)
	_, err = box.Exec(t.Context(), shell(`dd of=sparse bs=1048576 seek=2 count=0`))
	is(t, err, sandbox.ErrRolledBack, sandbox.ErrQuota)
}

func TestWhatStopsACommand(t *testing.T) {
	box := open(t, sandbox.Manifest{})
	ctx, cancel := context.WithCancel(t.Context())
	lines, done := begin(ctx, box, shell("echo 1 > f; echo began; sleep 600"))
	lines.Scan()
	cancel()
	is(t, <-done, context.Canceled)
	_, err := box.ReadFile(t.Context(), "f")
	testbed.Must(t, err)

	broken, cmd := errors.New("broken"), shell("cat; sleep 600")
	cmd.Stdin = iotest.ErrReader(broken)
	_, err = box.Exec(t.Context(), cmd)
	is(t, err, broken)
	_, err = box.Exec(t.Context(), sandbox.Command{Args: []string{"no-such-program"}})
	is(t, err, sandbox.ErrNotFound)
	_, err = box.Exec(t.Context(), sandbox.Command{})
	is(t, err, sandbox.ErrInvalid)

	lines, done = begin(t.Context(), box, shell("echo began; sleep 600"))
	lines.Scan()
	testbed.Must(t, box.Close())
	is(t, <-done, sandbox.ErrClosed)
	is(t, box.WriteFile(t.Context(), "f", nil), sandbox.ErrClosed)
}

func TestNetworkChangesUnderARunningCommand(t *testing.T) {
	testbed.Tool(t, "node")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			fmt.Fprintln(conn, "reached")
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	port := listener.Addr().(*net.TCPAddr).Port
	box := open(t, sandbox.Manifest{})
	input, prompt := io.Pipe()
	lines, done := begin(t.Context(), box, sandbox.Command{Stdin: input, Args: []string{"node", "-e", fmt.Sprintf(`process.stdin.on("data", () =>
		require("net").connect(%d, "127.0.0.1").on("error", () => {}).on("data", d => process.stdout.write(d)).on("close", () => console.log("closed")))`, port)}})
	expect := func(want string) {
		t.Helper()
		if lines.Scan(); lines.Text() != want {
			t.Fatalf("got %q, want %q", lines.Text(), want)
		}
	}
	fmt.Fprintln(prompt)
	expect("closed")
	testbed.Must(t, box.SetNetwork(sandbox.Network{Allow: []string{fmt.Sprint("localhost:", port)}}))
	is(t, box.SetNetwork(sandbox.Network{Allow: []string{"*.com"}}), sandbox.ErrInvalid)
	fmt.Fprintln(prompt)
	expect("reached")
	testbed.Must(t, box.SetNetwork(sandbox.Network{}))
	expect("closed")
	prompt.Close()
	testbed.Must(t, <-done)
}

func TestSecretsStayOutside(t *testing.T) {
	box := open(t, sandbox.Manifest{Secrets: map[string]sandbox.Secret{"TOKEN": {Value: "the-real-value-of-it", Hosts: []string{"api.example.com"}}}})
	if result, err := box.Exec(t.Context(), shell(`[ ${#TOKEN} = 20 ] && ! env | grep -q real-value`)); err != nil || result.ExitCode != 0 {
		t.Error(result, err)
	}
	_, err := sandbox.New(t.Context(), sandbox.Manifest{Secrets: map[string]sandbox.Secret{"TOKEN": {Value: "x"}}})
	is(t, err, sandbox.ErrInvalid)
	for _, header := range []string{"Host", "X-Key: x"} {
		_, err = sandbox.New(t.Context(), sandbox.Manifest{Secrets: map[string]sandbox.Secret{"TOKEN": {Value: "x", Hosts: []string{"api.example.com"}, Header: header}}})
		is(t, err, sandbox.ErrInvalid)
	}
}

func TestAnUnfitIsolationIsToldFromAnUnknownOne(t *testing.T) {
	for isolation, want := range map[sandbox.Isolation]error{"process": sandbox.ErrUnavailable, "wasm": sandbox.ErrUnavailable, "jail": sandbox.ErrUnknownIsolation} {
		_, err := sandbox.New(t.Context(), sandbox.Manifest{Isolation: isolation})
		is(t, err, want)
	}
}

func TestCyclicCausesSerialise(t *testing.T) {
	e := &sandbox.Error{Code: "a", Message: "outer"}
	e.Cause = errors.Join(io.EOF, fmt.Errorf("inner: %w", e))
	const want = `{"code":"a","message":"outer","causes":[{"message":"EOF\ninner: outer","causes":[{"message":"EOF"},` +
		`{"message":"inner: outer","causes":[{"code":"a","message":"outer","cycle":true}]}]}]}`
	if data, err := json.Marshal(e); err != nil || string(data) != want {
		t.Errorf("%s, %v", data, err)
	}
}
