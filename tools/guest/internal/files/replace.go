//go:build linux

package files

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/fragment"
	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

func (t *Tools) prepareReplace(a tools.Replace) (*edit, error) {
	named, err := plain.Lookup(a.Encoding)
	if err != nil {
		return nil, err
	}
	e, err := t.load(a.Path)
	if err != nil {
		return nil, err
	}
	name := t.show(e.path)
	if named.IsBinary(e.oldData) {
		return nil, fmt.Errorf("%s is a binary file, and replace edits only text", name)
	}
	text, encoding, err := named.Decode(e.oldData)
	if errors.Is(err, plain.ErrNotUTF8) {
		return replaceBytes(e, name, a)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be edited without loss: %w", name, err)
	}
	if err := e.replace(name, text, a); err != nil {
		return nil, err
	}
	e.newData, err = encoding.Encode(e.newText)
	if err != nil {
		return nil, fmt.Errorf("%s is unchanged: %w; use escapes, or convert the file to UTF-8 first", name, err)
	}
	return e, nil
}

// replaceBytes edits a file whose encoding is not known, and keeps all its other bytes. New letters beyond ASCII are
// spelled as those that they replace, or else as most of the file's.
func replaceBytes(e *edit, name string, a tools.Replace) (*edit, error) {
	for _, spelling := range plain.Spellings(e.oldData) {
		text, _, _ := spelling.Decode(e.oldData) // Each takes any bytes.
		err := e.replace(name, text, a)
		if _, missed := errors.AsType[*noMatchError](err); missed && !isASCII(a.OldString) {
			continue // The file may spell these letters in the other way.
		}
		if err != nil {
			return nil, err
		}
		e.newData, err = spelling.Encode(e.newText)
		if err != nil {
			break
		}
		if !isASCII(a.NewString) {
			e.done += fmt.Sprintf(" The file is not UTF-8 throughout, and the new text was written as %s. If that is wrong, "+
				"change it back, and %s.", spelling.Name(), encodingAdvice)
		}
		return e, nil
	}
	return nil, fmt.Errorf("%s is unchanged, because it is not UTF-8; %s", name, encodingAdvice)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// replace works out what becomes of the file's text.
func (e *edit) replace(name, text string, a tools.Replace) (err error) {
	places := 1
	if a.OldString != "" && (a.AllowMultiple || a.ExpectedReplacements > 1) {
		places = max(fragment.Count(text, a.OldString), 1)
	}
	change := fragment.Edit{Text: a.NewString, Line: 1} // This stands if an empty file is being filled.
	switch {
	case len(a.OldString)+len(a.NewString) > maxChange/places:
		return changeTooLarge(name)
	case a.OldString == a.NewString:
		return errors.New("old_string and new_string are the same, so there is nothing to change")
	case places > 1:
		change = fragment.ReplaceAll(text, a.OldString, a.NewString)
	case a.OldString != "":
		change, err = fragment.Replace(text, a.OldString, a.NewString)
	case text != "":
		return fmt.Errorf("old_string is empty but %s is not; to insert text, replace a nearby line with itself and the new text", name)
	}
	switch {
	case errors.Is(err, fragment.ErrNoMatch):
		return &noMatchError{name: name, excerpt: fragment.Excerpt(text, a.OldString)}
	case err != nil:
		return fmt.Errorf("old_string occurs in %s %w; add lines from around the place that you mean until it is unique, "+
			"or set allow_multiple to change every exact match", name, err)
	case a.ExpectedReplacements > 0 && a.ExpectedReplacements != places:
		return fmt.Errorf("%s is unchanged: old_string occurs %s, and expected_replacements is %d", name, count(places, "time"), a.ExpectedReplacements)
	case change.Text == text:
		return fmt.Errorf("this changes nothing in %s, since replace keeps a file's line endings and indentation; convert those with run_shell_command", name)
	}
	e.oldText, e.newText = text, change.Text
	e.done = fmt.Sprintf("Edited %s at line %d.", name, change.Line)
	if places > 1 {
		e.done = fmt.Sprintf("Edited %s in %d places, from line %d on.", name, places, change.Line)
	}
	if change.Reindented {
		e.done += " old_string matched only with other indentation, so new_string was indented to fit."
	}
	return nil
}

// noMatchError says that old_string is not in a file. excerpt is the part in which it was likeliest meant to be.
type noMatchError struct{ name, excerpt string }

func (e *noMatchError) Error() string {
	return "old_string was not found in " + e.name + ", even with other line endings or indentation; read the file again and copy the text exactly"
}
