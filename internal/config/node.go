package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/text"
)

// The limits of a config file.
const (
	maxSize  = 8 << 20
	maxDepth = 100
	maxNodes = 500_000 // counting what aliases repeat
)

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

func (k kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a mapping"}[k]
}

// node is a value of a YAML or JSON file, with what an editor needs to find it.
type node struct {
	kind  kind
	text  string // a scalar as written, so 1.10 and 0755 keep their form
	items []*node
	pairs []pair

	line       int
	start, end int  // byte offsets; end is -1 where it is not known
	flow       bool // in brackets
	typed      bool // a scalar that the file gives as a number or a boolean
	bare       bool // a new number or boolean, to write without quotes
	mergeLine  int  // the line of a mapping's << key
	anchor     string
	alias      bool // its content is written elsewhere
}

type pair struct {
	key, value *node
	merged     bool // brought in by <<
}

// get returns the value of a key, or nil. n may be nil or of any kind.
func (n *node) get(key string) *node {
	if p := n.pair(key); p != nil {
		return p.value
	}
	return nil
}

func (n *node) pair(key string) *pair {
	if n == nil {
		return nil
	}
	if i := slices.IndexFunc(n.pairs, func(p pair) bool { return p.key.text == key }); i >= 0 {
		return &n.pairs[i]
	}
	return nil
}

// document is a parsed file.
type document struct {
	source   string
	encoding text.Encoding
	json     bool
	lines    []int // the offset of each line
	root     *node
}

// parse reads YAML, or JSON with comments and trailing commas.
func parse(file string, data []byte) (*document, *problem) {
	source, encoding, err := text.Decode(data)
	if err != nil {
		return nil, &problem{1, err.Error()}
	}
	d := &document{source: source, encoding: encoding, lines: []int{0}}
	for i, r := range source {
		if r == '\n' || r == '\r' && !strings.HasPrefix(source[i:], "\r\n") {
			d.lines = append(d.lines, i+1)
		}
		if r == utf8.RuneError && !strings.HasPrefix(source[i:], "\ufffd") {
			return nil, &problem{len(d.lines), "the text is not UTF-8; save the file as UTF-8"}
		}
		if r < ' ' && !strings.ContainsRune("\t\r\n", r) {
			return nil, &problem{len(d.lines), fmt.Sprintf("there is a control character (%U); remove it", r)}
		}
	}
	start := strings.TrimLeftFunc(source, unicode.IsSpace)
	if !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "/") {
		return d, d.parseYAML()
	}
	p := d.parseJSON()
	if p != nil && !strings.Contains(strings.ToLower(file[strings.LastIndexByte(file, '.')+1:]), "json") {
		// YAML in brackets, unless it has comments or the key of a client's JSON.
		if !strings.Contains(source, `"mcpServers"`) && start[0] == '{' {
			return d, d.parseYAML()
		}
	}
	return d, p
}

func (d *document) lineAt(offset int) int {
	line, _ := slices.BinarySearch(d.lines, offset+1)
	return line
}

// lineText returns a line, counted from 1, without its ending.
func (d *document) lineText(line int) string {
	end := len(d.source)
	if line < len(d.lines) {
		end = d.lines[line]
	}
	return strings.TrimRight(d.source[d.lines[line-1]:end], "\r\n")
}

var errTooDeep = errors.New("values are nested more than 100 deep")
