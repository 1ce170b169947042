package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/sandbox/sandbox/internal/fault"
)

// move returns a call's arguments with the folder from replaced by to, in every string.
func move(args json.RawMessage, from, to string) (json.RawMessage, error) {
	if len(args) == 0 {
		return json.RawMessage("{}"), nil
	}
	from = strings.TrimRight(from, "/")
	if from == "" || to == "" || from == to {
		return args, nil
	}
	tree, err := hujson.Parse(bytes.Clone(args))
	if err != nil {
		return nil, err
	}
	// A path with a space would become two words, and rm would be given the wrong one.
	needsQuoting := strings.ContainsFunc(to, func(r rune) bool { return r != '/' && !inName(r) })
	if command := tree.Find("/command"); command != nil && needsQuoting {
		text := stringOf(command)
		if replacePath(text, from, to) != text {
			return nil, fault.New(fault.Failed, errors.New("a command names the workspace, whose path here would need quoting"),
				"Replay in a folder whose path has no spaces or punctuation, or make the command's paths relative.")
		}
	}
	for v := range tree.All() {
		if text := stringOf(v); strings.Contains(text, from) {
			v.Value = hujson.String(replacePath(text, from, to))
		}
	}
	return tree.Pack(), nil
}

// stringOf returns "" for a value that is not a string.
func stringOf(v *hujson.Value) string {
	if literal, ok := v.Value.(hujson.Literal); ok && literal.Kind() == '"' {
		return literal.String()
	}
	return ""
}

// replacePath replaces from where it is a whole path or the start of one: /a/b is in neither /a/bc nor /x/a/b.
func replacePath(text, from, to string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, from)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		previous, _ := utf8.DecodeLastRuneInString(out.String())
		next, _ := utf8.DecodeRuneInString(after)
		if inName(previous) || inName(next) {
			out.WriteString(from)
		} else {
			out.WriteString(to)
		}
		text = after
	}
}

// inName reports whether r is an ordinary character of a file's name, which needs no quoting in a shell.
func inName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-+@", r)
}
