// Package markdown draws a model's Markdown for a terminal, on the host. The text is hostile: the only escape
// sequences in the result are this package's own colours, HTML stays text, and a link shows where it leads.
//
// It uses goldmark's parser alone. The renderers built on it load a syntax highlighter when the program starts, which
// every command would wait for.
package markdown

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Text that is larger or deeper than this is shown as it was written: parsing it can take quadratic time.
const (
	maxParsed = 32 << 10
	maxDepth  = 24
)

// Render returns source as rows of at most width columns. Only a line of code may be longer, so that it can be copied.
func Render(source string, width int, style termtext.Style) []string {
	source = strings.ReplaceAll(source, "\r\n", "\n")
	if len(source) <= maxParsed {
		r := renderer{source: []byte(termtext.Prose(source)), style: style}
		document := newParser().Parse(text.NewReader(r.source))
		if !deeper(document, maxDepth) {
			return r.children(document, width, true)
		}
	}
	return layout.Rows(strings.Trim(source, "\n"), width)
}

// newParser leaves link definitions as text, since an answer is drawn a piece at a time.
func newParser() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithInlineParsers(append(parser.DefaultInlineParsers(), util.Prioritized(extension.NewStrikethroughParser(), 500))...),
		parser.WithParagraphTransformers(util.Prioritized(extension.NewTableParagraphTransformer(), 200)),
		parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)),
	)
}

// deeper reports whether anything is nested more than limit levels beneath n.
func deeper(n ast.Node, limit int) bool {
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		if limit == 0 || deeper(child, limit-1) {
			return true
		}
	}
	return false
}

type renderer struct {
	source []byte
	style  termtext.Style
}

// children returns the rows of the blocks in n. spaced puts an empty row between two blocks.
func (r renderer) children(n ast.Node, width int, spaced bool) []string {
	var rows []string
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		if spaced && len(rows) > 0 {
			rows = append(rows, "")
		}
		rows = append(rows, r.block(child, width)...)
	}
	return rows
}

func (r renderer) block(n ast.Node, width int) []string {
	switch n := n.(type) {
	case *ast.Heading:
		return layout.Wrap(r.inlines(n, heading), width)
	case *ast.ThematicBreak:
		return []string{r.style.Dim(strings.Repeat("─", max(min(width, 40), 1)))}
	case *ast.Blockquote:
		return layout.Indent(r.style.Dim("▎ "), r.children(n, width-2, true))
	case *ast.List:
		return r.list(n, width)
	case *ast.FencedCodeBlock:
		return r.code(r.lines(n), string(n.Language(r.source)), width)
	case *ast.CodeBlock:
		return r.code(r.lines(n), "", width)
	case *ast.HTMLBlock:
		html := r.lines(n)
		if n.HasClosure() {
			html += string(n.ClosureLine.Value(r.source))
		}
		return layout.Rows(strings.TrimSuffix(html, "\n"), width)
	case *east.Table:
		return r.table(n, width)
	default:
		return layout.Wrap(r.inlines(n, ""), width)
	}
}

func (r renderer) lines(n ast.Node) string { return string(n.Lines().Value(r.source)) }

func (r renderer) list(list *ast.List, width int) []string {
	var rows []string
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker, indent := "• ", 2
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", number)
			indent = len(marker)
			number++
		}
		if !list.IsTight && len(rows) > 0 {
			rows = append(rows, "")
		}
		body := r.children(item, width-indent, !list.IsTight)
		if len(body) == 0 {
			body = []string{""}
		}
		rows = append(rows, layout.Hang(marker, strings.Repeat(" ", indent), body)...)
	}
	return rows
}

func (r renderer) code(code, language string, width int) []string {
	if language == "diff" || language == "patch" {
		return layout.Indent("  ", layout.Diff(r.style, code, width-2))
	}
	rows := strings.Split(layout.Clean(strings.TrimSuffix(code, "\n")), "\n")
	return layout.Indent("  ", layout.Paint(r.style.Cyan, rows))
}
