package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func (n npm) runScripts(ctx context.Context, j *job, args ...string) error {
	rc := map[string]string{"dangerously-allow-all-scripts": "true"}
	// node-gyp would download the headers that came with Node.
	prefix := filepath.Dir(filepath.Dir(n.realPath("node")))
	headers := filepath.Join(prefix, "include", "node")
	_, missing := os.Stat(headers)
	s, err := n.step(j, rc, append(args, "--foreground-scripts")...)
	if err != nil {
		return err
	}
	if n.in != nil {
		s.env["npm_config_nodedir"] = "/usr/local" // as in Node's own images
	} else if missing == nil {
		s.env["npm_config_nodedir"], s.program.Runtime = prefix, append(s.program.Runtime, headers)
	}
	s.via, s.remedy = j.allowed(), "install scripts reach only the hosts in install.allow; if this one downloads something, add its host there"
	return j.run(ctx, s)
}

func skippedNote(skipped []string) string {
	list := strings.Join(skipped[:min(len(skipped), 20)], ", ")
	if len(skipped) > 20 {
		list += fmt.Sprintf(" and %d more", len(skipped)-20)
	}
	return "skipped the install scripts of " + list + "\n  if the server needs them, as a native addon does: set install.scripts: true"
}

// Suspect says what about its install may have made a server fail, if anything.
func Suspect(d dirs.Dirs, m *manifest.Manifest) string {
	if status, _ := Describe(d, m); len(status.Skipped) > 0 {
		return "its install " + skippedNote(status.Skipped)
	}
	return ""
}
