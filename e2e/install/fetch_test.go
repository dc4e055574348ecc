//go:build linux && full

package install_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// repack makes a wheel again of an installed distribution, from the list of its files.
func repack(t *testing.T, info string) (name string, data []byte) {
	site, tag := filepath.Dir(info), "py3-none-any"
	about, _ := os.ReadFile(filepath.Join(info, "WHEEL"))
	if _, rest, ok := strings.Cut(string(about), "Tag: "); ok && !strings.HasPrefix(rest, "py") {
		tag = strings.Fields(rest)[0]
	}
	record, err := os.ReadFile(filepath.Join(info, "RECORD"))
	testbed.Must(t, err)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.NoCompression) })
	for line := range strings.Lines(string(record)) {
		file, _, _ := strings.Cut(line, ",")
		content, err := os.ReadFile(filepath.Join(site, file))
		// The rest is the work of the installer that put it there.
		if base := filepath.Base(file); err != nil || !filepath.IsLocal(file) || strings.HasSuffix(file, ".pyc") || base == "INSTALLER" || base == "REQUESTED" || base == "direct_url.json" {
			continue
		} else if base == "RECORD" {
			content = nil
		}
		w, _ := archive.Create(file)
		_, _ = w.Write(content)
	}
	testbed.Must(t, archive.Close())
	return strings.ToLower(strings.TrimSuffix(filepath.Base(info), ".dist-info")) + "-" + tag + ".whl", packed.Bytes()
}

func TestRealPythonServerFetchesFromAnAllowedHost(t *testing.T) {
	cache, _ := os.UserCacheDir()
	prefix := filepath.Join(cache, "bulkhead-test", "fetch")
	installed, _ := filepath.Glob(filepath.Join(prefix, "lib", "python3.??", "site-packages", "*.dist-info"))
	if len(installed) == 0 {
		testbed.Missing(t, "mcp-server-fetch is not installed: run scripts/setup")
	}
	n := isolate(t)
	if n == nil {
		return
	}
	u, x := n.User(t), newIndex(t, testbed.RegistryOptions{})
	giveUV(t, u)
	x.use(t, u)
	u.Env = append(u.Env, "UV_PYTHON="+filepath.Join(prefix, "bin", "python3")) // the one that its extensions were built for
	for _, info := range installed {
		x.add(repack(t, info))
	}
	var visits atomic.Int64
	n.HTTPS("docs.example.test:443", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, "words from the allowed host")
	}))
	n.HTTPS("other.example.test:443", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))

	talk := testbed.NewTalk(t, u.Command("run", "--no-catalog", "--allow", "docs.example.test", "--ca", n.CA.File, "--", "uvx", "mcp-server-fetch"))
	talk.Open()
	const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"fetch","arguments":{"url":"https://%s.example.test/page"}}}`
	talk.Send(fmt.Sprintf(call, 1, "docs"))
	if answer := talk.Expect(`"id":1`); !strings.Contains(answer, "words from the allowed host") {
		t.Fatal(answer)
	}
	talk.Send(fmt.Sprintf(call, 2, "other"))
	if answer := talk.Expect(`"id":2`); !strings.Contains(answer, `"isError":true`) || !strings.Contains(answer, "it blocked other.example.test") || visits.Load() > 0 {
		t.Fatal(answer)
	}
}
