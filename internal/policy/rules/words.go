package rules

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxCommand bounds the parser's time and the depth of its recursion.
const maxCommand = 128 << 10

// unknown stands in a word's text for a part that only the running shell knows. No command holds a NUL.
const unknown = "\x00"

// word is an argument after unquoting.
type word struct {
	text  string
	known bool
}

// parseAs returns nil for what a shell of that kind would not accept.
func parseAs(language syntax.LangVariant, command string) *syntax.File {
	if len(command) > maxCommand {
		return nil
	}
	file, err := syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	return file
}

func unquoteAll(args []*syntax.Word) []word {
	words := make([]word, len(args))
	for i, arg := range args {
		words[i] = unquote(arg)
	}
	return words
}

func unquote(arg *syntax.Word) word {
	// bare collects the parts outside quotes, since only those can make a glob.
	var text, bare strings.Builder
	for _, part := range arg.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(part.Value, ""))
			bare.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(singleQuoted(part))
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				if lit, ok := inner.(*syntax.Lit); ok {
					text.WriteString(unescape(lit.Value, "$`\"\\"))
				} else {
					text.WriteString(unknown)
				}
			}
		default:
			text.WriteString(unknown)
		}
	}
	if expands(bare.String()) {
		text.WriteString(unknown)
	}
	return word{text: text.String(), known: !strings.Contains(text.String(), unknown)}
}

func singleQuoted(part *syntax.SglQuoted) string {
	if !part.Dollar {
		return part.Value
	}
	text, _, err := expand.Format(nil, part.Value, nil)
	if err != nil {
		return unknown
	}
	return text
}

// unescape drops the backslash before the characters in only, or before any if only is empty.
func unescape(s, only string) string {
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (only == "" || strings.IndexByte(only, s[i+1]) >= 0) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// expands reports whether the unquoted characters of a word may make it a glob or a brace expansion.
func expands(bare string) bool {
	// These say that a [ has been seen, that a { has, and that a comma or .. has followed the {.
	var bracket, brace, choice bool
	for i := 0; i < len(bare); i++ {
		c := bare[i]
		switch {
		case c == '\\':
			i++
		case c == '*', c == '?', c == ']' && bracket, c == '}' && choice:
			return true
		case c == '[':
			bracket = true
		case c == '{':
			brace = true
		case brace && (c == ',' || strings.HasPrefix(bare[i:], "..")):
			choice = true
		}
	}
	return false
}
