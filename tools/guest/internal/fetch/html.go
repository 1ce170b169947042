package fetch

import (
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A small page can ask for a huge tree, or for Markdown many times its size. These bound what the converter is given.
const (
	maxTokens = 40_000
	// maxWork bounds the bytes of a document, each counted once for every element that it has to be copied through.
	maxWork = 16_000_000
)

// fromHTML returns a page as Markdown or, if it is too intricate for that, as bare text. It names the form, and
// reports whether it left out the end.
func fromHTML(source string, address *url.URL) (form, body string, cut bool) {
	p := simplify(source, address)
	if markdown, ok := p.markdown(); ok {
		return "markdown", markdown, p.cut
	}
	return "text of the page", p.text.String(), p.cut
}

func (p *page) markdown() (string, bool) {
	if p.intricate() {
		return "", false
	}
	doc, err := html.Parse(strings.NewReader(p.markup.String()))
	if err != nil || work(doc, 1) > maxWork {
		return "", false
	}
	markdown, err := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithHeaderPromotion(true)),
	)).ConvertNode(doc)
	return string(markdown), err == nil
}

// work estimates the bytes that converting n takes, where depth counts the elements above it that rewrite their content.
func work(n *html.Node, depth int) int {
	const perNode = 16
	total := perNode + len(n.Data) + strings.Count(n.Data, "\n")*depth
	for _, a := range n.Attr {
		total += len(a.Val)
	}
	total *= depth
	if n.Type == html.ElementNode && n.DataAtom != atom.Div {
		depth++
	}
	for child := range n.ChildNodes() {
		total += work(child, depth)
		if total > maxWork {
			return total
		}
	}
	if n.DataAtom != atom.Table {
		return total
	}
	// Every row of a table is filled up to the widest.
	rows, widest := 0, 0
	for row := range n.Descendants() {
		if row.DataAtom == atom.Tr {
			rows++
			widest = max(widest, len(slices.Collect(row.ChildNodes())))
		}
	}
	return total + rows*widest*perNode
}
