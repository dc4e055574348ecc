//go:build linux && full

package images_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// importPython makes a stand-in that has pip and no uv, as the default image does. It returns uv's content.
func (w world) importPython() string {
	t := w.t
	cache, _ := os.UserCacheDir()
	uv := filepath.Join(cache, "bulkhead-test", "uv", "bin", "uv")
	if _, err := os.Stat(uv); err != nil {
		uv = testbed.Tool(t, "uv")
	}
	out, err := exec.Command("/usr/bin/python3", "-c", "import os, pip, _ssl; print(os.path.dirname(os.__file__), os.path.dirname(pip.__file__), getattr(_ssl, '__file__', ''))").Output()
	if err != nil {
		testbed.Missing(t, "/usr/bin/python3 has no pip")
	}
	places := strings.Fields(string(out))
	trees := map[string]string{"/usr/bin/python3": "/usr/bin/python3", places[0]: places[0], places[1]: places[1]}
	libraries, _ := exec.Command("ldd", append([]string{uv, "/usr/bin/python3"}, places[2:]...)...).Output()
	for word := range strings.FieldsSeq(string(libraries)) {
		if name := path.Base(word); strings.HasPrefix(name, "ld-") {
			trees[word] = word
		} else if path.IsAbs(word) && !strings.HasSuffix(word, ":") {
			trees["/usr/lib/"+name] = word
		}
	}
	w.engine.Import(t, image.DefaultPython, testbed.Rootfs{Trees: trees})
	content, err := os.ReadFile(uv)
	testbed.Must(t, err)
	return string(content)
}

// wheel packs version 1.0 of a package. files holds names and contents in turn.
func wheel(name string, files ...string) []byte {
	info := name + "-1.0.dist-info/"
	files = append(files, info+"METADATA", "Metadata-Version: 2.1\nName: "+name+"\nVersion: 1.0\n",
		info+"WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", info+"RECORD", "")
	for i := 0; i < len(files); i += 2 {
		files[len(files)-1] += files[i] + ",,\n"
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	archive.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) { return flate.NewWriter(out, flate.NoCompression) })
	for i := 0; i < len(files); i += 2 {
		header := &zip.FileHeader{Name: files[i], Method: zip.Deflate}
		header.SetMode(0o755)
		file, _ := archive.CreateHeader(header)
		_, _ = file.Write([]byte(files[i+1]))
	}
	_ = archive.Close()
	return packed.Bytes()
}

func TestPythonPackageIsBakedWithUVFromTheIndex(t *testing.T) {
	w := on(t, "docker")
	wheels := map[string][]byte{
		"uv": wheel("uv", "uv-1.0.data/scripts/uv", w.importPython()),
		"greet": wheel("greet", "greet.py", "import sys\ndef main(): print('greetings', *sys.argv[1:])",
			"greet-1.0.dist-info/entry_points.txt", "[console_scripts]\ngreet = greet:main\n"),
	}
	const login = "me:index-password-0123456789"
	index := testbed.NewRegistry(t, testbed.RegistryOptions{TLS: true, Authorization: "Basic " + base64.StdEncoding.EncodeToString([]byte(login))})
	index.Intercept(func(out http.ResponseWriter, req *http.Request) bool {
		name, _, isFile := strings.Cut(path.Base(req.URL.Path), "-")
		if isFile {
			_, _ = out.Write(wheels[name])
		} else if wheels[name] != nil {
			out.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(out, `<a href="%s-1.0-py3-none-any.whl#sha256=%x">%[1]s-1.0-py3-none-any.whl</a>`, name, sha256.Sum256(wheels[name]))
		}
		return wheels[name] != nil
	})
	w.Env = append(w.Env, "SSL_CERT_FILE="+index.CAFile, "UV_DEFAULT_INDEX="+strings.Replace(index.URL, "://", "://"+login+"@", 1)+"simple")

	w.run("install --isolation container -- uvx greet").Want(t, 0, "greet 1.0, in the image mcp-sandbox/greet:latest")
	wantSilent(t, index, func() {
		w.run("exec --isolation container -- uvx greet you").Want(t, 0, "greetings you")
		w.run("exec --image mcp-sandbox/greet -- uv --version").Want(t, 0, "uv ")
	})
	w.run("install --isolation container -- uvx --python 2.7 greet").Want(t, 2, "asks for Python 2.7")
}
