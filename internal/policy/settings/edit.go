package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

// Editor changes values in a document and leaves the rest of its bytes alone: comments, other keys, line endings.
type Editor struct {
	name    string
	root    hujson.Value
	newline string
	indent  string
	changed bool
}

// Edit applies change to the file at path, which need not exist, as one atomic update. A file that does not parse is
// left as it is. Symlinks are followed, so the path must be the user's own, or else be checked first.
func Edit(path string, change func(*Editor) error) error {
	return textfile.Update(path, func(old []byte) ([]byte, error) { return Change(path, old, change) })
}

// Change returns what change makes of the bytes of the file at path.
func Change(path string, old []byte, change func(*Editor) error) ([]byte, error) {
	text, encoding := textfile.Decode(old)
	root, err := parseTree(path, text)
	if err != nil {
		return nil, err
	}
	e := &Editor{name: path, root: root, newline: "\n", indent: "  "}
	if bytes.Contains(text, []byte("\r\n")) {
		e.newline = "\r\n"
	}
	if members := root.Value.(*hujson.Object).Members; len(members) > 0 {
		e.indent = cmp.Or(indentOf(members[0].Name.BeforeExtra), e.indent)
	}
	if err := change(e); err != nil {
		return old, err
	}
	if !e.changed {
		return old, nil
	}
	return encoding.Encode(e.root.Pack())
}

// Has reports whether there is a value at a path of keys.
func (e *Editor) Has(keys ...string) bool {
	_, i := e.find(keys)
	return i >= 0
}

// Set puts the JSON form of value at a path of keys, and makes the objects on the way.
func (e *Editor) Set(keys []string, value any) error {
	last := len(keys) - 1
	object := e.root.Value.(*hujson.Object)
	for depth, key := range keys[:last] {
		slot := e.slot(object, key, depth)
		if slot.Value.Kind() == 'n' { // null
			slot.Value = &hujson.Object{}
		}
		inner, isObject := slot.Value.(*hujson.Object)
		if !isObject {
			return invalid(fmt.Errorf("%s: %s is not an object", e.name, strings.Join(keys[:depth+1], ".")))
		}
		object = inner
	}
	rendered, err := e.render(value, len(keys))
	if err != nil {
		return err
	}
	e.slot(object, keys[last], last).Value = rendered
	e.changed = true
	return nil
}

// slot returns the place of a member's value, and adds the member if it is missing.
func (e *Editor) slot(object *hujson.Object, key string, depth int) *hujson.Value {
	i := index(object, key)
	if i < 0 {
		i = e.add(object, key, depth)
	}
	return &object.Members[i].Value
}

// Remove deletes the value at a path of keys, and reports whether there was one. Comments around it stay.
func (e *Editor) Remove(keys ...string) bool {
	removed := false
	// A key may be given twice, and then the earlier one would count.
	for e.Has(keys...) {
		e.removeMember(e.find(keys))
		removed = true
		e.changed = true
	}
	return removed
}

// removeMember deletes an object's member i. The comments before it move to whatever follows it.
func (e *Editor) removeMember(object *hujson.Object, i int) {
	gone := object.Members[i]
	comments := bytes.Clone(bytes.TrimRight(gone.Name.BeforeExtra, " \t\r\n"))
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	} else if i > 0 {
		// The member that is last now takes over the trailing comma, or its absence.
		last := &object.Members[i-1].Value
		comments = slices.Concat(last.AfterExtra, comments)
		last.AfterExtra = gone.Value.AfterExtra
	}
	// A line comment needs its newline, or it would swallow what follows.
	if bytes.Contains(comments, []byte("//")) && !bytes.HasPrefix(*next, []byte(e.newline)) {
		comments = append(comments, e.newline...)
	}
	*next = slices.Concat(comments, *next)
}

// find returns the object that has the last of a path of keys, and that member's index, which is -1 if there is none.
func (e *Editor) find(keys []string) (*hujson.Object, int) {
	object, ok := e.root.Value.(*hujson.Object)
	for depth, key := range keys {
		if !ok {
			break
		}
		i := index(object, key)
		if i < 0 || depth == len(keys)-1 {
			return object, i
		}
		object, ok = object.Members[i].Value.Value.(*hujson.Object)
	}
	return nil, -1
}

// index finds the last member of a name, which is the one that counts.
func index(object *hujson.Object, key string) int {
	for i, member := range slices.Backward(object.Members) {
		if member.Name.Value.(hujson.Literal).String() == key {
			return i
		}
	}
	return -1
}

// add appends a null member. Comments after the last member stay before the new one.
func (e *Editor) add(object *hujson.Object, key string, depth int) int {
	outer := e.newline + strings.Repeat(e.indent, depth)
	member := hujson.ObjectMember{
		Name: hujson.Value{
			BeforeExtra: slices.Concat(bytes.TrimRight(object.AfterExtra, " \t\r\n"), []byte(outer+e.indent)),
			Value:       hujson.String(key),
		},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
	}
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		member.Value.AfterExtra = hujson.Extra{} // how the syntax tree spells a trailing comma
	}
	object.Members = append(object.Members, member)
	object.AfterExtra = hujson.Extra(outer)
	return len(object.Members) - 1
}

func (e *Editor) render(value any, depth int) (hujson.ValueTrimmed, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(e.indent, depth), e.indent)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	parsed, err := hujson.Parse(bytes.ReplaceAll(text.Bytes(), []byte("\n"), []byte(e.newline)))
	return parsed.Value, err
}

// indentOf returns the blanks that start the last line of before.
func indentOf(before []byte) string {
	i := bytes.LastIndexByte(before, '\n')
	if i < 0 {
		return ""
	}
	line := string(before[i+1:])
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
