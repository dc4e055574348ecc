//go:build full

// The official conformance suite runs against go-sdk's conformance server twice,
// directly and through Bulkhead, and the two outcomes are compared check by check.
package conformance_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func TestConformance(t *testing.T) {
	server := testbed.Build(t, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	for _, c := range []struct {
		revision string
		scored   int
		unscored []string
	}{
		{wire.LatestLegacy, 30, []string{"server-session-lifecycle"}},
		{wire.LatestModern, 37, []string{"http-header-validation", "http-custom-header-server-validation"}},
	} {
		t.Run(c.revision, func(t *testing.T) {
			s := newSuite(t, c.revision)
			required := s.scored(t).Server
			if len(required) != c.scored {
				t.Fatalf("the suite scores %d scenarios, want %d", len(required), c.scored)
			}
			direct := s.run(t, serveDirectly(t, server, c.revision))
			confined := s.run(t, testbed.NewUser(t).ServeHTTP("run", "--http", "127.0.0.1:0", "--no-auth", "--pin", "off", "--", server).URL)
			for _, scenario := range append(required, c.unscored...) {
				t.Run(scenario, func(t *testing.T) { compare(t, direct[scenario], confined[scenario]) })
			}
		})
	}
}

type check struct{ ID, Status, ErrorMessage string }

func passed(checks []check, id string) (n int) {
	for _, c := range checks {
		if c.ID == id && c.Status == "SUCCESS" {
			n++
		}
	}
	return n
}

func compare(t *testing.T, direct, confined []check) {
	failure := func(c check) bool { return c.Status == "FAILURE" }
	if len(direct) == 0 || slices.ContainsFunc(direct, failure) {
		t.Fatalf("the server does not pass by itself: %+v", direct)
	}
	for _, c := range confined {
		if failure(c) || c.Status == "WARNING" && passed(direct, c.ID) > 0 {
			t.Errorf("%s: %s: %s", c.ID, c.Status, c.ErrorMessage)
		}
	}
	// A response may be JSON or a stream. Where all are JSON, this check has nothing to judge and says so.
	allJSON := check{ID: "server-sse-streams-functional", Status: "INFO"}
	for _, c := range direct {
		if c.ID == allJSON.ID && slices.Contains(confined, allJSON) {
			continue
		}
		if got, want := passed(confined, c.ID), passed(direct, c.ID); got < want {
			t.Errorf("%s passes %d times through Bulkhead, and %d times directly", c.ID, got, want)
		}
	}
}

type suite struct{ node, dir, revision string }

func newSuite(t *testing.T, revision string) suite {
	return suite{testbed.Node22(t), filepath.Join(testbed.NPM(t, "conformance"), "@modelcontextprotocol", "conformance"), revision}
}

func (s suite) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), s.node, append([]string{filepath.Join(s.dir, "dist", "index.js")}, args...)...)
	cmd.Env = append(os.Environ(), compileCache(t))
	return cmd
}

// compileCache spares each run of the suite the compiling of its bundle.
func compileCache(t *testing.T) string {
	return "NODE_COMPILE_CACHE=" + filepath.Join(testbed.Root(t), ".cache", "node-compile")
}

func (s suite) scored(t *testing.T) (requirements struct{ Server, Client []string }) {
	data, err := os.ReadFile(filepath.Join(s.dir, "requirements", s.revision+".yaml"))
	testbed.Must(t, err)
	testbed.Must(t, yaml.Unmarshal(data, &requirements))
	return requirements
}

// run returns each scenario's checks. The exit status would leave out the unscored ones.
func (s suite) run(t *testing.T, url string) map[string][]check {
	out := t.TempDir()
	r := testbed.Finish(t, s.command(t, "server", "--url", url, "--requirements", s.revision, "-o", out))
	files, _ := filepath.Glob(filepath.Join(out, "*", "checks.json"))
	if len(files) == 0 {
		t.Fatalf("the suite did not run: %+v", r)
	}
	results := map[string][]check{}
	folder := regexp.MustCompile(`^server-(.+)-\d{4}-\d\d-\d\dT[\d-]+Z$`)
	for _, file := range files {
		data, err := os.ReadFile(file)
		testbed.Must(t, err)
		var checks []check
		testbed.Must(t, json.Unmarshal(data, &checks))
		results[folder.ReplaceAllString(filepath.Base(filepath.Dir(file)), "$1")] = checks
	}
	return results
}

// serveDirectly tries another port if the server ends, as it does when a test beside this one has taken the first.
func serveDirectly(t *testing.T, server, revision string) string {
	for range 3 {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		testbed.Must(t, err)
		address := free.Addr().String()
		free.Close()
		cmd := exec.CommandContext(t.Context(), server, "-http", address, fmt.Sprint("-stateless=", revision == wire.LatestModern))
		testbed.Must(t, cmd.Start())
		running, ended := context.WithCancel(context.Background())
		go func() { _ = cmd.Wait(); ended() }()
		t.Cleanup(func() { <-running.Done() })
		testbed.Eventually(t, "the server listens or ends", func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil || running.Err() != nil
		})
		if running.Err() == nil {
			return "http://" + address + "/mcp"
		}
	}
	t.Fatal("the server keeps ending at its start")
	return ""
}
