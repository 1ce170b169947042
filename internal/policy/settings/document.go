// Package settings reads and edits settings.json and other JSON that people write, on the host. A file may come from
// a repository, so its size and depth are bounded. Whose word a file is, and what it may set, is decided elsewhere.
package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

// maxContainers bounds the parser's recursion.
const maxContainers = 10_000

// Unmarshal is [json.Unmarshal] for a file in any common encoding, with comments and trailing commas. A file with
// nothing but comments is an empty object. Errors name the file and the line.
func Unmarshal(name string, data []byte, into any) error {
	text, _ := textfile.Decode(data)
	// The tree points into its text, and the caller's must stay as it is.
	root, err := parseTree(name, bytes.Clone(text))
	if err != nil {
		return err
	}
	// This blanks out what is not JSON, so offsets stay true.
	root.Standardize()
	plain := root.Pack()
	err = json.Unmarshal(plain, into)
	var mismatch *json.UnmarshalTypeError
	if errors.As(err, &mismatch) {
		line := 1 + bytes.Count(plain[:min(int(mismatch.Offset), len(plain))], []byte("\n"))
		return invalid(fmt.Errorf("%s:%d: %s: expected %s, not this %s", name, line, mismatch.Field, kindOf(mismatch.Type), mismatch.Value))
	}
	if err != nil {
		return invalid(fmt.Errorf("%s: %w", name, err))
	}
	return nil
}

func invalid(err error) error { return fault.New(fault.Usage, err, "") }

func kindOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	default:
		return "a whole number"
	}
}

// parseTree returns the syntax of a document whose top level is an object.
func parseTree(name string, text []byte) (hujson.Value, error) {
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxContainers {
		return hujson.Value{}, invalid(fmt.Errorf("%s: more than %d objects and lists", name, maxContainers))
	}
	root, err := hujson.Parse(text)
	if err != nil {
		// People save files that are empty, or that end in a comment with no newline. The parser takes neither.
		for _, ending := range []string{"\n", "{}\n", "\n{}\n"} {
			mended, err := hujson.Parse(append(bytes.Clone(text), ending...))
			if err == nil && mended.Value.Kind() == '{' {
				return mended, nil
			}
		}
		var line, column int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
		_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
		return hujson.Value{}, invalid(fmt.Errorf("%s:%d:%d: %.200s", name, line, column, cause))
	}
	if root.Value.Kind() != '{' {
		return hujson.Value{}, invalid(fmt.Errorf("%s: expected an object, {...}", name))
	}
	return root, nil
}
