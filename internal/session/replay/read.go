package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

const (
	maxFile  = 16 << 20
	maxDepth = 1000
	example  = `A replay file looks like {"version": 1, "turns": [{"calls": [{"name": "glob", "args": {"pattern": "*"}}]}, {"text": "Done."}]}.`
)

// Open reads and checks a whole replay file. Any error is a fault.Usage.
func Open(name string) (*Model, error) {
	data, err := load(name)
	if err != nil {
		return nil, fault.New(fault.Usage, fmt.Errorf("read the replay: %w", err), "Give --model replay:FILE the path of a replay file.")
	}
	f, err := reader{data}.file()
	if err != nil {
		_, hint := fault.Describe(err)
		return nil, fault.New(fault.Usage, fmt.Errorf("replay %s: %w", name, err), cmp.Or(hint, example))
	}
	return &Model{path: name, file: f}, nil
}

func load(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxFile>>20)
	}
	text, _ := textfile.Decode(data)
	return append(text, '\n'), nil // The parser wants a newline after a last comment.
}

// tooDeep guards the parser, which recurses without a bound. It counts the brackets outside comments and strings.
func tooDeep(data []byte) bool {
	depth := 0
	for len(data) > 0 && depth <= maxDepth {
		c := data[0]
		data = data[1:]
		switch {
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == '/' && bytes.HasPrefix(data, []byte("/")):
			_, data, _ = bytes.Cut(data, []byte("\n"))
		case c == '/' && bytes.HasPrefix(data, []byte("*")):
			_, data, _ = bytes.Cut(data[1:], []byte("*/"))
		case c == '"':
			data = afterString(data)
		}
	}
	return depth > maxDepth
}

// afterString returns what follows the closing quote of a string, given what follows its opening one.
func afterString(data []byte) []byte {
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return data[i+1:]
		}
	}
	return nil
}

// reader decodes from the syntax tree, because that knows the line of every value.
type reader struct{ data []byte }

// fields has a function for each key of an object.
type fields map[string]func(*hujson.Value) error

func (r reader) file() (f file, err error) {
	if tooDeep(r.data) {
		return f, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	root, err := hujson.Parse(r.data)
	if err != nil {
		return f, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	// The version comes first, since a newer file may have keys that are unknown here.
	given := root.Find("/version")
	if given == nil {
		return f, r.errorAt(&root, `"version" is missing`)
	}
	literal, _ := given.Value.(hujson.Literal)
	f.Version, _ = strconv.Atoi(string(literal))
	if f.Version < 1 {
		return f, r.errorAt(given, `"version" must be the number %d`, version)
	}
	if f.Version > version {
		return f, fault.New(fault.Usage, r.errorAt(given, "it has version %d, and this release reads up to %d", f.Version, version), "Upgrade sandbox.")
	}
	err = r.object(&root, fields{
		"version": func(*hujson.Value) error { return nil },
		"workspace": func(v *hujson.Value) error {
			f.Workspace = stringOf(v)
			if !path.IsAbs(f.Workspace) {
				return r.errorAt(v, `"workspace" must be an absolute path`)
			}
			return nil
		},
		"turns": list(r, &f.Turns, r.turn),
	})
	if err == nil && len(f.Turns) == 0 {
		err = r.errorAt(&root, "there are no turns")
	}
	return f, err
}

func (r reader) turn(v *hujson.Value) (t turn, err error) {
	err = r.object(v, fields{"text": r.text(&t.Text), "calls": list(r, &t.Calls, r.call)})
	if err == nil && t.Text == "" && len(t.Calls) == 0 {
		err = r.errorAt(v, `a turn needs "text" or "calls"`)
	}
	return t, err
}

func (r reader) call(v *hujson.Value) (c call, err error) {
	err = r.object(v, fields{"name": r.text(&c.Name), "args": func(args *hujson.Value) error {
		if args.Value.Kind() != '{' {
			return r.errorAt(args, `"args" must be an object`)
		}
		plain := args.Clone()
		plain.Minimize()
		c.Args = plain.Pack()
		return nil
	}})
	if err == nil && c.Name == "" {
		err = r.errorAt(v, `a call needs a "name"`)
	}
	return c, err
}

func (r reader) object(v *hujson.Value, known fields) error {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		return r.errorAt(v, "an object is expected")
	}
	for i := range object.Members {
		member := &object.Members[i]
		key := stringOf(&member.Name)
		read := known[key]
		if read == nil {
			return r.errorAt(&member.Name, "the key %q is unknown here, or given twice", key)
		}
		delete(known, key)
		if err := read(&member.Value); err != nil {
			return err
		}
	}
	return nil
}

func list[T any](r reader, into *[]T, read func(*hujson.Value) (T, error)) func(*hujson.Value) error {
	return func(v *hujson.Value) error {
		array, ok := v.Value.(*hujson.Array)
		if !ok {
			return r.errorAt(v, "a list is expected")
		}
		for i := range array.Elements {
			item, err := read(&array.Elements[i])
			if err != nil {
				return err
			}
			*into = append(*into, item)
		}
		return nil
	}
}

func (r reader) text(into *string) func(*hujson.Value) error {
	return func(v *hujson.Value) error {
		if v.Value.Kind() != '"' {
			return r.errorAt(v, "a string is expected")
		}
		*into = stringOf(v)
		return nil
	}
}

func (r reader) errorAt(v *hujson.Value, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", 1+bytes.Count(r.data[:v.StartOffset], []byte("\n")), fmt.Sprintf(format, args...))
}
