package config

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

func (d *document) parseYAML() *problem {
	if i := strings.IndexAny(d.source, "\u0085\u2028\u2029"); i >= 0 {
		return &problem{d.lineAt(i), "there is a Unicode line separator, which editors don't show as a new line; remove it"}
	}
	docs, err := decodeYAML(d.source)
	if err != nil {
		return d.yamlProblem(err)
	}
	d.root = &node{line: 1}
	if len(docs) > 1 {
		return &problem{docs[1].Line, "a second YAML document starts here; a config is one document"}
	}
	if len(docs) == 1 {
		c := converter{document: d, anchored: map[*yaml.Node]converted{}}
		d.root = c.convert(docs[0].Content[0], 0)
		return c.problem
	}
	return nil
}

// decodeYAML returns the documents that are not empty, or only the first two.
func decodeYAML(source string) (docs []*yaml.Node, err error) {
	dec := yaml.NewDecoder(strings.NewReader(source))
	for len(docs) < 2 {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := doc.Content[0]; root.Tag != "!!null" || root.Value != "" {
			docs = append(docs, &doc)
		}
	}
	return docs, nil
}

// yamlProblem finds the line at fault as the first with which the same error
// appears, since the parser names the line where the enclosing block began.
func (d *document) yamlProblem(err error) *problem {
	line := 1 + sort.Search(len(d.lines)-1, func(i int) bool {
		_, e := decodeYAML(d.source[:d.lines[i+1]])
		return e != nil && e.Error() == err.Error()
	})
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		_, cause, _ = strings.Cut(rest, ": ")
	}
	content, noBreak := d.lineText(line), strings.IndexRune(d.source, '\u00a0')
	switch indent := content[:len(content)-len(strings.TrimLeft(content, " \t"))]; {
	case strings.Contains(indent, "\t"):
		cause = "the line is indented with a tab; indent with spaces"
	case strings.HasPrefix(content, "```"):
		cause = "this is a Markdown fence; remove the ``` lines"
	case noBreak >= 0 && d.lineAt(noBreak) <= line:
		line, cause = d.lineAt(noBreak), "the line has a no-break space; use plain ones"
	case strings.Contains(cause, "anchor"): // the message may quote a password that starts with *
		cause = "a value that starts with * must name an anchor above it; if it is text, put it in quotes"
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "alphabetic or numeric"):
		cause = "a value that starts with @, *, &, % or ` must be in quotes"
	case strings.Contains(cause, "escape"), strings.Contains(cause, "hexdecimal"):
		cause = "a backslash in double quotes starts an escape; use single quotes"
	case strings.Contains(cause, "max depth"):
		cause = errTooDeep.Error()
	case strings.Contains(cause, "',' or") && strings.Contains(content, "${"):
		cause = "inside brackets, a value with ${…} must be in quotes"
	default:
		cause += "; check the indentation, quotes and brackets"
	}
	return &problem{line, "bad YAML: " + cause}
}

// converter builds nodes. An alias shares its anchor's nodes, and counts as a copy.
type converter struct {
	*document
	anchored   map[*yaml.Node]converted
	count      int
	problem    *problem
	line, col  int // the position last turned into an offset
	lastOffset int
}

type converted struct {
	*node
	count int
}

func (c *converter) fail(line int, format string, args ...any) {
	if c.problem == nil {
		c.problem = &problem{line, fmt.Sprintf(format, args...)}
	}
}

func (c *converter) convert(y *yaml.Node, depth int) *node {
	n := &node{line: y.Line, start: c.offset(y), end: -1, anchor: y.Anchor, flow: y.Style&yaml.FlowStyle != 0}
	before := c.count
	switch c.count++; {
	case depth > maxDepth:
		c.fail(y.Line, "%v", errTooDeep)
	case y.Style&yaml.TaggedStyle != 0 && y.Tag != "!!str":
		c.fail(y.Line, "YAML tags are not read; put a value that starts with ! in quotes")
	case y.Kind == yaml.AliasNode:
		target, ok := c.anchored[y.Alias]
		if !ok {
			c.fail(y.Line, "an anchor contains itself")
			break
		}
		n.kind, n.text, n.items, n.pairs = target.kind, target.text, target.items, target.pairs
		n.alias, n.typed, n.end = true, target.typed, n.start+1+len(y.Value)
		c.count += target.count
	case y.Kind == yaml.ScalarNode:
		if n.text = y.Value; y.Tag != "!!null" {
			n.kind = scalar
		}
		n.typed = y.Tag == "!!int" || y.Tag == "!!float" || y.Tag == "!!bool"
		n.end = c.scalarEnd(n.start, y)
		c.count += len(y.Value) / 64
	default:
		c.collection(n, y, depth)
	}
	if c.count > maxNodes {
		c.fail(y.Line, "the file has more than %d values, counting those that aliases repeat", maxNodes)
	}
	if y.Anchor != "" {
		c.anchored[y] = converted{n, c.count - before}
	}
	return n
}

func (c *converter) collection(n *node, y *yaml.Node, depth int) {
	var children []*node
	for _, child := range y.Content {
		if children = append(children, c.convert(child, depth+1)); c.problem != nil {
			return
		}
	}
	if n.flow {
		after := c.content(n.start) + 1
		if len(children) > 0 {
			after = children[len(children)-1].end
		}
		n.end = c.closingBracket(after)
	}
	if y.Kind == yaml.SequenceNode {
		n.kind, n.items = list, children
		return
	}
	n.kind = mapping
	var merges []*node
	for i := 0; i < len(children); i += 2 {
		switch key, value := children[i], children[i+1]; {
		case key.kind > scalar:
			c.fail(key.line, "a key must be plain text; put a value with brackets in quotes")
		case y.Content[i].Tag != "!!merge":
			n.pairs = append(n.pairs, pair{key: key, value: value})
		case n.mergeLine != 0:
			c.fail(key.line, "<< is given twice; write <<: [*first, *second]")
		case value.kind == list:
			merges, n.mergeLine = value.items, key.line
		default:
			merges, n.mergeLine = []*node{value}, key.line
		}
	}
	c.merge(n, merges)
}

// merge adds the keys that n lacks, the earlier source winning.
func (c *converter) merge(n *node, sources []*node) {
	taken, last := map[string]bool{}, 0
	for _, source := range sources {
		if source.kind != mapping {
			c.fail(source.line, "<< takes a mapping, or a list of them")
		}
		for ; last < len(n.pairs); last++ {
			taken[n.pairs[last].key.text] = true
		}
		for _, p := range source.pairs {
			if !taken[p.key.text] {
				n.pairs = append(n.pairs, pair{p.key, p.value, true})
			}
		}
	}
}

// offset turns a line and a column of characters into bytes. It goes on from
// the last position, so that a file on one line takes linear time.
func (c *converter) offset(y *yaml.Node) int {
	if y.Line > len(c.lines) {
		return len(c.source)
	}
	if y.Line != c.line || y.Column < c.col {
		c.line, c.col, c.lastOffset = y.Line, 1, c.lines[y.Line-1]
	}
	for ; c.col < y.Column; c.col++ {
		_, size := utf8.DecodeRuneInString(c.source[c.lastOffset:])
		c.lastOffset += size
	}
	return c.lastOffset
}

// content skips the anchor and the tag in front of a value.
func (d *document) content(at int) int {
	for at < len(d.source) && (d.source[at] == '&' || d.source[at] == '!') {
		i := strings.IndexAny(d.source[at:], " \t\r\n")
		if i < 0 {
			return len(d.source)
		}
		at = len(d.source) - len(strings.TrimLeft(d.source[at+i:], " \t\r\n"))
	}
	return at
}

func (d *document) scalarEnd(start int, y *yaml.Node) int {
	if y.Value == "" && y.Style == 0 {
		return start
	}
	at, s := d.content(start), d.source
	if y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0 {
		if strings.HasPrefix(s[at:], y.Value) && y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 {
			return at + len(y.Value)
		}
		return -1
	}
	for i := at + 1; i < len(s); i++ {
		if s[at] == '"' && s[i] == '\\' || s[at] == '\'' && strings.HasPrefix(s[i:], "''") {
			i++
		} else if s[i] == s[at] {
			return i + 1
		}
	}
	return -1
}

// closingBracket returns the offset after the bracket that follows a last item.
func (d *document) closingBracket(at int) int {
	for comment := false; at >= 0 && at < len(d.source); at++ {
		switch b := d.source[at]; {
		case b == '\n' || b == '\r':
			comment = false
		case comment || b == '#':
			comment = true
		case b == ']' || b == '}':
			return at + 1
		}
	}
	return -1
}
