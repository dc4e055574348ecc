package program

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// goRun builds with private caches. The user's module cache serves as a proxy, for the project's modules alone.
func (r *resolver) goRun(argv []string, project string, dev Dev) error {
	command, err := r.find(argv[0])
	if err == nil {
		command, err = r.follow(command)
	}
	if err != nil {
		return err
	}
	cache := r.goModuleCache()
	root := goToolchain(filepath.Dir(filepath.Dir(command)), cache, project)
	if isFile(root, "bin", "go") && isDir(root, "src", "runtime") && !r.shared(root) {
		command = filepath.Join(root, "bin", "go")
		r.need(root)
	}
	r.needOnPath(filepath.Dir(command))

	downloads := filepath.Join(cache, "cache", "download")
	sums := glob(project, "go*.sum")
	for dir := r.caller.Dir; dir != project && dirs.Within(dir, project); dir = filepath.Dir(dir) {
		sums = append(sums, filepath.Join(dir, "go.sum"))
	}
	for _, file := range append(sums, glob(project, "*/go.sum")...) {
		r.needModules(downloads, head(file, 8<<20))
	}
	// The toolchain's default, since the user's own setting may hold a password.
	usual, _, _ := strings.Cut(setting(settings(filepath.Join(root, "go.env")), "GOPROXY"), ",")
	if dev.Offline {
		usual = ""
	}
	proxy := cmp.Or(dev.Env["GOPROXY"], usual, "off")
	r.Env = append(r.Env, "GOPROXY=file://"+strings.NewReplacer("%", "%25", ",", "%2C", "|", "%7C", "#", "%23", "?", "%3F").Replace(downloads)+","+proxy)
	// Else the private home could not be deleted, and .git is not there to stamp from.
	r.suggest(dev, "GOFLAGS=-modcacherw -buildvcs=false")
	r.HomeEnv = map[string]string{"GOCACHE": ".cache/go-build", "GOMODCACHE": ".cache/go-mod", "GOPATH": ".cache/go"}
	return r.command(command, argv[1:], 0)
}

func (r *resolver) goModuleCache() string {
	config, _ := os.UserConfigDir()
	saved := settings(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))
	variable := func(name string) string { return cmp.Or(os.Getenv(name), setting(saved, name)) }
	gopath, _, _ := strings.Cut(cmp.Or(variable("GOPATH"), filepath.Join(r.home, "go")), string(os.PathListSeparator))
	if cache := cmp.Or(variable("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod")); filepath.IsAbs(cache) {
		return cache
	}
	return filepath.Join(r.home, "go", "pkg", "mod")
}

// goToolchain returns the newer Go that the project asks for, if go has fetched it, and else root.
func goToolchain(root, cache, project string) string {
	has, _, _ := strings.Cut(settings(root, "VERSION"), "\n")
	for line := range strings.Lines(settings(project, "go.mod") + "\n" + settings(project, "go.work")) {
		words := strings.Fields(line)
		if len(words) < 2 || words[0] != "go" && words[0] != "toolchain" {
			continue
		}
		wanted := "go" + strings.TrimPrefix(words[1], "go")
		if version.Lang(wanted) == wanted {
			wanted += ".0"
		}
		name := "toolchain@v0.0.1-" + wanted + "." + runtime.GOOS + "-" + runtime.GOARCH
		if dir := filepath.Join(cache, "golang.org", name); filepath.Base(dir) == name && version.Compare(wanted, has) > 0 && isDir(dir) {
			root, has = dir, wanted
		}
	}
	return root
}

// needModules shows the downloads that a go.sum lists. Each must have the hash
// that is listed, so a server that can write that file can't ask for one by name.
func (r *resolver) needModules(downloads, sums string) {
	for line := range strings.Lines(sums) {
		words := strings.Fields(line)
		if len(words) != 3 {
			continue
		}
		release, onlyMod := strings.CutSuffix(words[1], "/go.mod")
		name := escapeModule(words[0] + "/@v/" + release)
		if !filepath.IsLocal(name) {
			continue
		}
		switch file := filepath.Join(downloads, name); {
		case onlyMod && isFile(file+".mod") && modHash(settings(file+".mod")) == words[2]:
			r.need(file + ".mod")
		case !onlyMod && isFile(file+".zip") && strings.TrimSpace(settings(file+".ziphash")) == words[2]:
			if r.need(file + ".zip"); isFile(file + ".info") {
				r.need(file + ".info")
			}
		}
	}
}

// modHash is go.sum's hash of a go.mod.
func modHash(content string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x  go.mod\n", sha256.Sum256([]byte(content))))
	return "h1:" + base64.StdEncoding.EncodeToString(sum[:])
}

// escapeModule spells capitals as the module cache does.
func escapeModule(path string) string {
	var escaped strings.Builder
	for _, c := range path {
		if unicode.IsUpper(c) {
			escaped.WriteByte('!')
		}
		escaped.WriteRune(unicode.ToLower(c))
	}
	return escaped.String()
}
