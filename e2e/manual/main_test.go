// Package manual_test holds the manual to the product: its links lead somewhere, the commands and flags that it names
// exist, and its terminal sessions print what it shows.
package manual_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestMain(m *testing.M) { harness.Main(m) }

// page is what the tests need of one Markdown file.
type page struct {
	// name is the path from the checkout, such as docs/guide.md.
	name     string
	headings []string
	links    []string
	// spans are the pieces of code within sentences and tables.
	spans  []string
	blocks []block
}

// block is a fenced block of code.
type block struct {
	language, text string
}

// allPages returns the README and every page under docs.
func allPages(t *testing.T) []page {
	t.Helper()
	pages := []page{readPage(t, "README.md")}
	must.Succeed(t, fs.WalkDir(os.DirFS(harness.Checkout()), "docs", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".md") {
			pages = append(pages, readPage(t, name))
		}
		return err
	}))
	return pages
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(harness.Checkout(), name))
	must.Succeed(t, err)
	return parsePage(name, source)
}

func parsePage(name string, source []byte) page {
	p := page{name: name}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	visit(document, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Heading:
			p.headings = append(p.headings, textOf(node, source))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, textOf(node, source))
		case *ast.FencedCodeBlock:
			p.blocks = append(p.blocks, block{language: string(node.Language(source)), text: string(node.Lines().Value(source))})
		}
	})
	return p
}

// visit calls do for node and for all that is beneath it, in reading order.
func visit(node ast.Node, do func(ast.Node)) {
	do(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		visit(child, do)
	}
}

// textOf returns a node's text on one line, without its markup.
func textOf(node ast.Node, source []byte) string {
	var all strings.Builder
	visit(node, func(node ast.Node) {
		if piece, ok := node.(*ast.Text); ok {
			all.Write(piece.Value(source))
		}
	})
	return strings.ReplaceAll(all.String(), "\n", " ")
}
