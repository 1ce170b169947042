package markdown

import (
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"
	east "github.com/yuin/goldmark/extension/ast"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
)

// minColumn is the least width in which a column can be read.
const minColumn = 12

func (r renderer) table(n *east.Table, width int) []string {
	var cells [][]string
	for row := n.FirstChild(); row != nil; row = row.NextSibling() {
		var l look
		if len(cells) == 0 {
			l = bold
		}
		var texts []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			texts = append(texts, r.inlines(cell, l))
		}
		cells = append(cells, texts)
	}
	grid := table.New().
		Headers(cells[0]...).
		Rows(cells[1:]...).
		Border(lipgloss.RoundedBorder()).
		BorderStyle(lipgloss.NewStyle().Faint(bool(r.style))).
		StyleFunc(func(_, column int) lipgloss.Style {
			style := lipgloss.NewStyle().Padding(0, 1)
			if column < len(n.Alignments) && n.Alignments[column] == east.AlignRight {
				style = style.Align(lipgloss.Right)
			}
			return style
		})
	switch drawn := grid.String(); {
	case lipgloss.Width(drawn) <= width:
		return strings.Split(drawn, "\n")
	case len(n.Alignments)*minColumn <= width:
		return strings.Split(grid.Width(width).BorderRow(true).String(), "\n")
	}
	// There is no room for a grid, so each row becomes a paragraph.
	var rows []string
	for _, texts := range cells {
		rows = append(rows, layout.Hang("", "  ", layout.Wrap(strings.Join(texts, " | "), width-2))...)
	}
	return rows
}
