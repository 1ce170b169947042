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

// fromHTML returns a page as Markdown or, if it is too intricate for that, as bare text. It names the form.
func fromHTML(page string, address *url.URL) (form, body string) {
	markup, text := simplify(page, address)
	if markup == "" {
		return "text of the page", text
	}
	doc, err := html.Parse(strings.NewReader(markup))
	if err != nil || work(doc, 1) > maxWork {
		return "text of the page", text
	}
	markdown, err := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithHeaderPromotion(true)),
	)).ConvertNode(doc)
	if err != nil {
		return "text of the page", text
	}
	return "markdown", string(markdown)
}

// simplify returns the page with only what shows in Markdown, or "" if even that is too much; and the page's text.
func simplify(page string, address *url.URL) (markup, text string) {
	var kept, bare strings.Builder
	var skipping atom.Atom
	tokens, open := 0, map[atom.Atom]int{}
	for z := html.NewTokenizer(strings.NewReader(page)); z.Next() != html.ErrorToken; {
		t := readToken(z, address)
		switch {
		case skipping != 0:
			if t.Type == html.EndTagToken && t.DataAtom == skipping {
				skipping = 0
			}
			continue
		case t.Type == html.TextToken:
			if words := strings.TrimSpace(t.Data); words != "" {
				bare.WriteString(words + " ")
			}
		case slices.Contains([]atom.Atom{atom.Script, atom.Style, atom.Svg, atom.Template, atom.Noscript, atom.Iframe}, t.DataAtom):
			if t.Type == html.StartTagToken {
				skipping = t.DataAtom
			}
			continue
		case t.DataAtom == 0 || t.DataAtom == atom.Span: // comments, and tags that mean nothing here
			continue
		case slices.Contains([]atom.Atom{atom.P, atom.Div, atom.Li, atom.Tr, atom.Br, atom.Pre, atom.H1, atom.H2, atom.H3}, t.DataAtom):
			if bare.Len() > 0 && !strings.HasSuffix(bare.String(), "\n") {
				bare.WriteByte('\n')
			}
		}
		tokens += 1 + reopened(open, t)
		if tokens <= maxTokens && kept.Len() <= maxHTML {
			kept.WriteString(t.String())
		}
	}
	if tokens > maxTokens || kept.Len() > maxHTML {
		return "", bare.String()
	}
	return kept.String(), bare.String()
}

// reopened tracks the formatting tags that are open, and returns how many of them a parser might have to copy for
// the text t: it repeats an unclosed one in every later block.
func reopened(open map[atom.Atom]int, t html.Token) int {
	if t.Type == html.TextToken {
		total := 0
		for _, n := range open {
			total += n
		}
		return max(total-2, 0) // a link around some code is ordinary
	}
	if slices.Contains([]atom.Atom{atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S,
		atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U}, t.DataAtom) {
		if t.Type == html.EndTagToken {
			open[t.DataAtom] = max(open[t.DataAtom]-1, 0)
		} else {
			open[t.DataAtom]++
		}
	}
	return 0
}

// readToken returns the current token with the few attributes that Markdown can show, and with absolute links.
// Spans of table cells go too: one attribute could ask for millions of cells.
func readToken(z *html.Tokenizer, address *url.URL) html.Token {
	t := z.Token()
	var kept []html.Attribute
	for _, a := range t.Attr {
		switch {
		case len(a.Val) > 2000:
		case a.Key == "href" || a.Key == "src":
			if link, err := address.Parse(strings.TrimSpace(a.Val)); err == nil && link.Scheme != "data" {
				link.User = nil
				kept = append(kept, html.Attribute{Key: a.Key, Val: link.String()})
			}
		case a.Key == "alt", a.Key == "start", a.Key == "class" && (t.DataAtom == atom.Code || t.DataAtom == atom.Pre):
			kept = append(kept, a)
		}
	}
	t.Attr = kept
	return t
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
	rows, widest := 0, 0
	for child := range n.ChildNodes() {
		if total += work(child, depth); total > maxWork {
			break
		}
		if child.DataAtom == atom.Tr {
			rows, widest = rows+1, max(widest, len(slices.Collect(child.ChildNodes())))
		}
	}
	// Every row of a table is filled up to the widest.
	return total + rows*widest*perNode
}
