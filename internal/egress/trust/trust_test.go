package trust

import (
	"bytes"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestLoadTakesFilesAsPeopleSaveThemAndKeepsOnlyCertificates(t *testing.T) {
	clean, err := os.ReadFile(testbed.NewCA(t).File)
	testbed.Must(t, err)
	block, _ := pem.Decode(clean)
	load := func(content string) ([]byte, error) {
		return Load(testbed.WriteFile(t, filepath.Join(t.TempDir(), "ca"), content))
	}
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("key")}))
	for name, content := range map[string]string{
		"BOM and CRLF": "\xef\xbb\xbf" + strings.ReplaceAll(string(clean), "\n", "\r\n"), "DER": string(block.Bytes),
		"UTF-16": "\xff\xfe" + strings.Join(strings.Split(string(clean), ""), "\x00") + "\x00", "with its key": key + string(clean),
	} {
		if got, err := load(content); err != nil || string(got) != string(clean) {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
	for _, content := range []string{"", key, strings.ReplaceAll(key, "PRIVATE KEY", "CERTIFICATE")} {
		if _, err := load(content); err == nil || !strings.Contains(err.Error(), "network.ca") {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestNodeGetsOnlyWhatItLacks(t *testing.T) {
	t.Setenv("SSL_CERT_FILE", "")
	t.Setenv("NODE_EXTRA_CA_CERTS", "")
	if files := Files(nil); files != nil {
		t.Errorf("with nothing to add: %v", files)
	}
	t.Setenv("SSL_CERT_FILE", testbed.NewCA(t).File)
	extra, err := Load(testbed.NewCA(t).File)
	testbed.Must(t, err)
	files := Files(extra)
	if len(files) != 2 || strings.Count(string(files[0].PEM), "BEGIN") != 2 || string(files[1].PEM) != string(extra) {
		t.Errorf("%s", files)
	}
}

func TestAFileOfRootsIsReadAgainOnceItIsReplaced(t *testing.T) {
	file := filepath.Join(t.TempDir(), "roots.pem")
	t.Setenv("SSL_CERT_FILE", file)
	for range 2 {
		want, err := os.ReadFile(testbed.NewCA(t).File)
		testbed.Must(t, err)
		testbed.Must(t, atomicfile.Write(file, want))
		if first, again := Files(nil), Files(nil); !bytes.Equal(first[0].PEM, want) || !bytes.Equal(again[0].PEM, want) {
			t.Error("the bundle is not the file's")
		}
	}
}
