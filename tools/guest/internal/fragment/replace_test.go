package fragment

import (
	"errors"
	"strings"
	"testing"
)

type example struct{ text, old, with, want string }

// examples have a want of "!" where nothing may be replaced.
func examples() []example {
	return []example{
		{"a\r\nb\r\n", "a", "x\ny", "x\r\ny\r\nb\r\n"},
		{"a\r\nb", "b", "x\ny", "a\r\nx\r\ny"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"a\r\nb\r\n", "a\n", "x\n", "x\r\nb\r\n"},
		{"a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		{"a\nb\r\nc\r\nd\n", "b\nc", "x\ny", "a\nx\r\ny\r\nd\n"},
		{"a\r\nb a\r\nb", "a\nb", "x", "!"},
		// Spaces for tabs, and a level that the fragment does not have.
		{"\tif a {\n\t\tb()\n\t}\n", "    if a {\n        b()\n    }", "    if a {\n        for {\n            b()\n        }\n    }",
			"\tif a {\n\t\tfor {\n\t\t\tb()\n\t\t}\n\t}\n"},
		{"def f():\r\n    if a:\r\n        b\r\n", "if a:\n  b\n", "if a:\n  if c:\n    b\n", "def f():\r\n    if a:\r\n        if c:\r\n            b\r\n"},
		{"    a\n    b\n", "a\nb", "a\nif c:\n    b\n\nd", "    a\n    if c:\n        b\n\n    d\n"},
		{"\t\ta\n\t\tb\n", "a\n        b", "x\n        y\n    z", "\t\tx\n\t\ty\n\tz\n"},
		{"  a\n  b", "\ta\n\tb\n", "\ta\n\t\tc\n", "  a\n    c"},
		{"a  \nb\n", "a\nb\n", "", ""},
		{"x\n\n  a\n  b\n", "\na\nb", "\nc", "x\n\n  c\n"},
		// Other nesting is other code.
		{"  if a:\n    b\n  c\n", " if a:\n   b\n   c", "x", "!"},
		{"  a\n  b\n\ta\n\tb\n", "a\nb", "x", "!"},
		{"a\n\nb\n", " \n", "x", "!"},
	}
}

func TestReplace(t *testing.T) {
	for _, c := range examples() {
		edit, err := Replace(c.text, c.old, c.with)
		if err != nil {
			edit.Text = "!"
		}
		if edit.Text != c.want {
			t.Errorf("%q with %q for %q:\n got %q, %v\nwant %q", c.text, c.with, c.old, edit.Text, err, c.want)
		}
	}
}

func FuzzReplace(f *testing.F) {
	for _, c := range examples() {
		f.Add(c.text, c.old, c.with)
	}
	squeeze := strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "").Replace
	f.Fuzz(func(t *testing.T, text, old, with string) {
		if old == "" {
			return
		}
		edit, err := Replace(text, old, with)
		first, last := strings.Index(text, old), strings.LastIndex(text, old)
		_, ambiguous := errors.AsType[*ambiguousError](err)
		switch {
		case first != last && !ambiguous:
			t.Fatalf("several matches gave %q, %v", edit.Text, err)
		case first >= 0 && first == last && err != nil:
			t.Fatalf("one match gave %v", err)
		case err != nil:
			return
		case first >= 0 && !strings.Contains(text+with, "\r") && edit.Text != strings.Replace(text, old, with, 1):
			t.Fatalf("an exact match gave %q", edit.Text)
		}
		// Whatever was forgiven, only white space may differ from a literal replacement.
		text, old, with = squeeze(text), squeeze(old), squeeze(with)
		got := squeeze(edit.Text)
		for i := range len(text) + 1 {
			if strings.HasPrefix(text[i:], old) && got == text[:i]+with+text[i+len(old):] {
				return
			}
		}
		t.Fatalf("more than white space differs in %q", edit.Text)
	})
}
