package source

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// pages returns the manual, by path from the top of the checkout.
func pages(t *testing.T) map[string]string {
	names, err := filepath.Glob(filepath.Join(testbed.Root(t), "docs", "*.md"))
	testbed.Must(t, err)
	all := map[string]string{}
	for _, name := range append(names, filepath.Join(testbed.Root(t), "README.md")) {
		page, err := os.ReadFile(name)
		testbed.Must(t, err)
		relative, _ := filepath.Rel(testbed.Root(t), name)
		all[filepath.ToSlash(relative)] = string(page)
	}
	return all
}

func hasAnchor(page, anchor string) bool {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestEachLinkLeadsSomewhereAndEachPageIsInTheREADME(t *testing.T) {
	all := pages(t)
	for name, page := range all {
		if name != "README.md" && !strings.Contains(all["README.md"], "("+name+")") {
			t.Errorf("the README has no link to %s", name)
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)\s]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := name
			if link[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(name), link[1]))
			}
			if _, err := os.Stat(filepath.Join(testbed.Root(t), target)); err != nil || link[2] != "" && !hasAnchor(all[target], link[2]) {
				t.Errorf("%s: %s leads nowhere", name, link[0][1:])
			}
		}
	}
}

func TestEachTestThatTheManualNamesExists(t *testing.T) {
	var source strings.Builder
	testbed.Must(t, filepath.WalkDir(testbed.Root(t), func(name string, entry os.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "node_modules" || entry.Name() == ".cache" || entry.Name() == ".git":
			return filepath.SkipDir
		case strings.HasSuffix(name, "_test.go"):
			code, err := os.ReadFile(name)
			source.Write(code)
			return err
		}
		return nil
	}))
	for name, page := range pages(t) {
		for _, test := range regexp.MustCompile("`((?:Test|Benchmark|Fuzz)[A-Z]\\w+)`").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(source.String(), "\nfunc "+test[1]+"(") {
				t.Errorf("%s names %s, which doesn't exist", name, test[1])
			}
		}
	}
}
