package fetch

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var (
	// invisibleTags are left out with all that they hold.
	invisibleTags = []atom.Atom{atom.Script, atom.Style, atom.Svg, atom.Template, atom.Noscript, atom.Iframe}
	// lineTags start a new line of the bare text.
	lineTags = []atom.Atom{atom.P, atom.Div, atom.Li, atom.Tr, atom.Br, atom.Pre, atom.H1, atom.H2, atom.H3}
	// formattingTags are those that a parser opens again in each block until they are closed.
	formattingTags = []atom.Atom{
		atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U,
	}
)

// page is as much of a document as a result has room for.
type page struct {
	// markup holds only what shows in Markdown. It is incomplete if the page is intricate.
	markup strings.Builder
	text   strings.Builder
	tokens int
	cut    bool
}

func (p *page) intricate() bool { return p.tokens > maxTokens || p.markup.Len() > maxHTML }

// simplify reads a document without building its tree.
func simplify(source string, address *url.URL) *page {
	p := &page{}
	open := map[atom.Atom]int{} // the formatting tags that have not been closed
	var skipping atom.Atom      // the invisible element that we are in, or 0
	z := html.NewTokenizer(strings.NewReader(source))
	for !p.cut {
		t := html.Token{Type: z.Next()}
		name, _ := z.TagName()
		t.DataAtom = atom.Lookup(name)
		switch {
		case t.Type == html.ErrorToken:
			return p
		case skipping != 0:
			if t.Type == html.EndTagToken && t.DataAtom == skipping {
				skipping = 0
			}
			continue
		case t.Type == html.TextToken:
			t.Data = p.addText(string(z.Text()))
		case slices.Contains(invisibleTags, t.DataAtom):
			if t.Type == html.StartTagToken {
				skipping = t.DataAtom
			}
			continue
		case t.DataAtom == 0 || t.DataAtom == atom.Span: // comments, and tags that mean nothing here
			continue
		case slices.Contains(lineTags, t.DataAtom):
			if p.text.Len() > 0 && !strings.HasSuffix(p.text.String(), "\n") {
				p.text.WriteByte('\n')
			}
		}
		p.tokens += 1 + reopened(open, t)
		if p.intricate() {
			continue
		}
		if t.Type != html.TextToken {
			t.Data, t.Attr = t.DataAtom.String(), attributes(z, t.DataAtom, address)
		}
		p.markup.WriteString(t.String())
	}
	return p
}

// addText returns the part of text for which there is room.
func (p *page) addText(text string) string {
	words := strings.TrimSpace(text)
	if words == "" {
		return text
	}
	if room := max(maxText-p.text.Len(), 0); len(words) > room {
		words = strings.ToValidUTF8(words[:room], "")
		text, p.cut = words, true
	}
	p.text.WriteString(words + " ")
	return text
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
	if slices.Contains(formattingTags, t.DataAtom) {
		if t.Type == html.EndTagToken {
			open[t.DataAtom] = max(open[t.DataAtom]-1, 0)
		} else {
			open[t.DataAtom]++
		}
	}
	return 0
}

// attributes returns the few of the current tag that Markdown can show, with links made absolute. Spans of table
// cells are not among them: one could ask for millions of cells.
func attributes(z *html.Tokenizer, tag atom.Atom, address *url.URL) []html.Attribute {
	const maxKept, maxValue = 3, 2000
	var kept []html.Attribute
	for more := true; more && len(kept) < maxKept; {
		var key, value []byte
		key, value, more = z.TagAttr()
		switch key := atom.Lookup(key); {
		case len(value) > maxValue:
		case key == atom.Href || key == atom.Src:
			if link, err := address.Parse(strings.TrimSpace(string(value))); err == nil && link.Scheme != "data" {
				link.User = nil
				kept = append(kept, html.Attribute{Key: key.String(), Val: link.String()})
			}
		case key == atom.Alt, key == atom.Start, key == atom.Class && (tag == atom.Code || tag == atom.Pre):
			kept = append(kept, html.Attribute{Key: key.String(), Val: string(value)})
		}
	}
	return kept
}
