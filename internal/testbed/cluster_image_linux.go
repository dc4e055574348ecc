package testbed

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"testing"
)

// ImageConfig is what an image says of itself.
type ImageConfig struct {
	Entrypoint, Env  []string `json:",omitempty"`
	User, WorkingDir string   `json:",omitempty"`
}

// Import gives the node an image, without a registry.
func (c *Cluster) Import(t testing.TB, image string, root Rootfs, config ImageConfig) {
	t.Helper()
	var layer, whole bytes.Buffer
	root.pack(t, &layer)
	description, err := json.Marshal(map[string]any{"architecture": runtime.GOARCH, "os": "linux", "config": config,
		"rootfs": map[string]any{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer.Bytes()))}}})
	Must(t, err)
	list := fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, image)
	a := archive{t, tar.NewWriter(&whole), map[string]bool{"/": true}}
	for name, content := range map[string][]byte{"/layer.tar": layer.Bytes(), "/config.json": description, "/manifest.json": list} {
		a.add(name, tar.Header{Mode: 0o644, Size: int64(len(content))}, bytes.NewReader(content))
	}
	Must(t, a.Close())
	cmd := exec.Command("nsenter", "--mount="+c.namespace(t, "mnt"), systemTool(t, "ctr"), "--namespace=k8s.io", "images", "import", "-")
	cmd.Stdin = &whole
	Finish(t, cmd).Want(t, 0)
}
