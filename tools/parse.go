package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Parse checks a model's call of the built-in tool name and returns its typed arguments, as a value such as
// [ReadFile]. Absent arguments and null count as none, and a slip whose meaning is plain is put right.
// The error is in words for the model.
func Parse(name string, args json.RawMessage) (Args, error) {
	var names []string
	for _, s := range builtin() {
		if s.name != name {
			names = append(names, s.name)
			continue
		}
		checked, err := s.check(args)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; %s", name, err, s.usage())
		}
		return s.decode(checked)
	}
	return nil, fmt.Errorf("there is no tool %.80q; the built-in tools are %s", name, strings.Join(names, ", "))
}

// check returns the arguments under their declared names, or all that is wrong with them at once.
func (s spec) check(args json.RawMessage) ([]byte, error) {
	var given arguments
	if len(bytes.TrimSpace(args)) > 0 && json.Unmarshal(args, &given) != nil {
		return nil, errors.New("the arguments are not a JSON object")
	}
	maps.DeleteFunc(given, func(name string, value json.RawMessage) bool { return string(value) == "null" || changesNothing(name) })
	if s.mend != nil {
		s.mend(given)
	}

	checked := map[string]json.RawMessage{}
	var problems []string
	for _, p := range s.params {
		value, err := p.take(given)
		if err != nil {
			problems = append(problems, err.Error())
		} else if value != nil {
			checked[p.name] = value
		}
	}
	// The parameters have taken their own, so what is left is unknown.
	if unknown := slices.Sorted(maps.Keys(given)); len(unknown) > 0 {
		problems = append(problems, fmt.Sprintf("unknown argument %.200q", strings.Join(unknown, ", ")))
	}
	if len(problems) > 0 {
		return nil, errors.New(strings.Join(problems, "; "))
	}
	return json.Marshal(checked)
}

// take removes the parameter from given and returns its value, or nil if it is optional and absent.
func (p param) take(given arguments) (json.RawMessage, error) {
	value := given[p.name]
	delete(given, p.name)
	for alias := range strings.FieldsSeq(p.aliases) {
		other, ok := given[alias]
		if !ok {
			continue
		}
		delete(given, alias)
		if value != nil && !bytes.Equal(value, other) {
			return nil, fmt.Errorf("%q and %q are the same argument, so send only %[1]q", p.name, alias)
		}
		value = other
	}
	switch {
	case value != nil:
		return p.convert(p.kind.unquote(value))
	case p.required:
		return nil, fmt.Errorf("%q is missing", p.name)
	}
	return nil, nil
}

// convert checks a value against the parameter's kind, and returns it as the tool's struct takes it.
func (p param) convert(value json.RawMessage) (json.RawMessage, error) {
	wrongKind := func(want string) error { return fmt.Errorf("%q must be %s, not %.60s", p.name, want, value) }
	var empty bool
	switch p.kind {
	case text:
		if value[0] != '"' {
			return nil, wrongKind("a string")
		}
		empty = string(value) == `""`
	case list:
		var items []string
		if json.Unmarshal(value, &items) != nil {
			return nil, wrongKind("an array of strings")
		}
		empty = len(items) == 0
	case boolean:
		if json.Unmarshal(value, new(bool)) != nil {
			return nil, wrongKind("true or false")
		}
	case number, integer:
		n, ok := p.kind.parseNumber(value)
		if !ok {
			return nil, wrongKind(fmt.Sprintf("a non-negative %s up to %d", p.kind, math.MaxInt32))
		}
		if p.kind == integer {
			return strconv.AppendInt(nil, int64(n), 10), nil
		}
	}
	if empty && p.required && !p.mayBeEmpty {
		return nil, fmt.Errorf("%q must not be empty", p.name)
	}
	return value, nil
}

// parseNumber reads a number or an integer that is in range. Some APIs carry every number as a float, so 3.0 is an integer.
func (k kind) parseNumber(value json.RawMessage) (n float64, ok bool) {
	if json.Unmarshal(value, &n) != nil || n < 0 || n > math.MaxInt32 {
		return 0, false
	}
	return n, k == number || n == math.Trunc(n)
}

func (s spec) usage() string {
	if len(s.params) == 0 {
		return "it takes no arguments"
	}
	var params []string
	for _, p := range s.params {
		about := string(p.kind)
		if p.required {
			about += ", required"
		}
		params = append(params, p.name+" ("+about+")")
	}
	return "it takes " + strings.Join(params, ", ")
}
