package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// example is a piece of the manual, with its page and line.
type example struct{ place, language, text string }

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$|^\n((?: {4}[^\n]*\n)+)")

// blocks returns the manual's code blocks, fenced or indented.
func blocks(t *testing.T) (all []example) {
	for name, page := range pages(t) {
		for _, at := range codeBlock.FindAllStringIndex(page, -1) {
			block := codeBlock.FindStringSubmatch(page[at[0]:at[1]])
			all = append(all, example{fmt.Sprint(name, ":", 2+strings.Count(page[:at[0]], "\n")), block[1], block[2] + block[3]})
		}
	}
	slices.SortFunc(all, func(a, b example) int { return strings.Compare(a.place, b.place) })
	return all
}

var (
	shellWord    = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	shellQuote   = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	shellLine    = regexp.MustCompile(`(?m)^ *(?:\$ )?((?:\w+=\S+ |[^\n]*\| |kubectl [^\n]* -- )*(?:bulkhead|go run \./cmd/bulkhead)) ((?:\\\n|'\{[^']*'|[^\n])*)`)
	clientEntry  = regexp.MustCompile(`"command": "[^"]*bulkhead", "args": \[([^\]]*)\]`)
	endOfCommand = []string{"|", `\|`, ">", ">>", "<", "&", "&&", "#"}
)

// commandLines returns the arguments of each call of bulkhead in a block, from a shell or a client's JSON.
func commandLines(block string) (lines [][]string) {
	for _, entry := range clientEntry.FindAllStringSubmatch(block, -1) {
		lines = append(lines, strings.Split(strings.Trim(entry[1], `"`), `", "`))
	}
	for _, line := range shellLine.FindAllStringSubmatch(block, -1) {
		var args []string
		for _, word := range shellWord.FindAllString(strings.ReplaceAll(line[2], "\\\n", " "), -1) {
			if slices.Contains(endOfCommand, word) {
				break
			}
			args = append(args, shellQuote.ReplaceAllString(word, "$1$2"))
		}
		lines = append(lines, args)
	}
	return lines
}

func TestCommandLinesAreReadAsAShellReadsThem(t *testing.T) {
	const block = "$ A=b bulkhead run --env X=\"a b\" \\\n  -- x # note\nbulkhead: output\n  gh token | bulkhead call t '{1,\n2}' s > f\n" +
		`"a": {"command": "/bin/bulkhead", "args": ["run", "a"]}`
	want := [][]string{{"run", "a"}, {"run", "--env", "X=a b", "--", "x"}, {"call", "t", "{1,\n2}", "s"}}
	if got := commandLines(block); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q, want %q", got, want)
	}
}
