package catalog

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// browser is Chromium or one of its kin.
type browser struct {
	path string
	// files are what a sandbox must see for it to run.
	files []string
	snap  bool
}

const (
	browserNames  = "google-chrome-stable google-chrome chromium chromium-browser microsoft-edge brave-browser chromium-headless-shell"
	browserPlaces = `/opt/google/chrome/chrome /usr/lib/chromium/chromium /usr/lib64/chromium-browser/chromium-browser
		/opt/microsoft/msedge/msedge /snap/bin/chromium`
	// browserInImage is where Debian's and Alpine's packages put it.
	browserInImage = "/usr/bin/chromium"
)

func findBrowser(m *manifest.Manifest, inImage bool) (browser, error) {
	named := m.Catalog.BrowserPath
	switch {
	case inImage && m.Image == "":
		return browser{}, fault.New(fault.ExitNotFound, "no_browser", "%s needs a browser, and a container has none of this machine's programs", m.Catalog.Package).
			Fix("name an image that has Node and %s, with --image", browserInImage)
	case inImage:
		return browser{path: browserInImage}, nil
	case named != "" && under(named, m.Filesystem.Write):
		return browser{path: named}, nil // it is in view, and may be the server's own work
	case named != "":
		return firstBrowser([]string{named}, nil, fault.New(fault.ExitNotFound, "no_browser", "the browser %s is not a program", named).Fix("check its path"))
	}
	return firstBrowser(browserCandidates(m), m.Filesystem.Write, fault.New(fault.ExitNotFound, "no_browser", "%s needs Chrome or Chromium, and none is installed", m.Catalog.Package).
		Fix("install one, as with: apt install chromium; or give the server --executable-path"))
}

func browserCandidates(m *manifest.Manifest) (paths []string) {
	folders := slices.Concat(filepath.SplitList(m.Env["PATH"]), filepath.SplitList(os.Getenv("PATH")))
	for name := range strings.FieldsSeq(browserNames) {
		for _, folder := range folders {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	paths = append(paths, strings.Fields(browserPlaces)...)
	if cache, err := os.UserCacheDir(); err == nil {
		downloads, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("PLAYWRIGHT_BROWSERS_PATH"), filepath.Join(cache, "ms-playwright")), "chromium-*", "chrome-linux*", "chrome"))
		slices.Reverse(downloads)
		paths = append(paths, downloads...)
	}
	return paths
}

// firstBrowser passes over what a server could have planted, in the current folder or in one that it writes.
func firstBrowser(paths, writable []string, none *fault.Error) (browser, error) {
	for _, path := range paths {
		if !filepath.IsAbs(path) || !isProgram(path) || under(path, writable) {
			continue
		}
		b := inspect(path)
		if !b.snap {
			return b, nil
		}
		none = fault.New(fault.ExitNotFound, "browser_is_snap", "the browser %s is a Snap, which can't start inside another sandbox", path).
			Fix("install Google Chrome's package, or one of Playwright's: npx playwright install chromium")
	}
	return browser{}, none
}

// inspect looks past a distribution's script, which reads settings that a sandbox doesn't see.
func inspect(path string) browser {
	target := dirs.Real(path)
	script := bounded.Start(target, 16<<10)
	if !strings.HasPrefix(script, "#!") {
		script = ""
	}
	if filepath.Base(target) == "snap" || strings.HasPrefix(target, "/snap/") || strings.Contains(script, "/snap/bin/") || strings.Contains(script, "snap run") {
		return browser{snap: true}
	}
	dir, name := filepath.Dir(target), filepath.Base(target)
	if script != "" && !isBundle(dir) {
		for _, lib := range []string{"lib", "lib64"} {
			for _, folder := range []string{name, "chromium"} {
				if found := filepath.Join(filepath.Dir(dir), lib, folder, name); isProgram(found) {
					return browser{path: found, files: []string{filepath.Dir(found)}}
				}
			}
		}
	}
	if isBundle(dir) {
		return browser{path: target, files: []string{dir, path}}
	}
	return browser{path: target, files: []string{path}}
}

// isBundle reports whether a folder is a browser's own.
func isBundle(dir string) bool {
	return slices.ContainsFunc([]string{"resources.pak", "headless_lib_data.pak"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
