package fakemodel

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// scanner walks the outer object and the message array of a request. Each request repeats the one before, so a value
// that was decoded and checked then is only compared now, which is what keeps the fakes instant.
type scanner struct{ rest []byte }

// memo is a decoded value with the JSON that it came from.
type memo[T any] struct {
	raw   []byte
	value T
}

var errSyntax = errors.New("unexpected token")

func (s *scanner) take(token byte) bool {
	s.rest = bytes.TrimLeft(s.rest, " \t\r\n")
	if len(s.rest) == 0 || s.rest[0] != token {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) sequence(opening, closing byte, item func() error) error {
	if !s.take(opening) {
		return errSyntax
	}
	for first := true; !s.take(closing); first = false {
		if !first && !s.take(',') {
			return errSyntax
		}
		if err := item(); err != nil {
			return err
		}
	}
	return nil
}

// document calls member for each name of the one object that the input must be. member consumes the value.
func (s *scanner) document(member func(name string) error) error {
	seen := map[string]bool{}
	err := s.sequence('{', '}', func() error {
		var name string
		if s.decode(&name) != nil || !s.take(':') {
			return errSyntax
		}
		if seen[name] {
			return fmt.Errorf("%q is given twice", name)
		}
		seen[name] = true
		return member(name)
	})
	if err == nil && len(bytes.TrimSpace(s.rest)) > 0 {
		return errSyntax
	}
	return err
}

func (s *scanner) raw() (raw json.RawMessage, err error) {
	dec := json.NewDecoder(bytes.NewReader(s.rest))
	if err := dec.Decode(&raw); err != nil {
		return nil, err
	}
	s.rest = s.rest[dec.InputOffset():]
	return raw, nil
}

// decode reads the next value strictly.
func (s *scanner) decode(into any) error {
	raw, err := s.raw()
	if err != nil {
		return err
	}
	return strict(raw, into)
}

func strict(raw []byte, into any) error {
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.DisallowUnknownFields()
	err := dec.Decode(into)
	if err == nil {
		return nil
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return unknownName(strings.Trim(name, `"`), reflect.TypeOf(into).Elem().Name())
	}
	return err
}

func unknownName(name, within string) error {
	return invalid("Invalid JSON payload received. Unknown name %q at '%s': Cannot find field.", name, within)
}

// read sets m to the next value, an object or an array, and decodes that only if it differs from the last.
func (m *memo[T]) read(s *scanner, decode func(raw []byte) (T, error)) error {
	if rest, same := bytes.CutPrefix(s.rest, m.raw); same && len(m.raw) > 0 {
		s.rest = rest
		return nil
	}
	raw, err := s.raw()
	if err != nil {
		return err
	}
	value, err := decode(raw)
	if err == nil {
		m.raw, m.value = raw, value
	}
	return err
}

// readAll reads an array, and returns the part of known that now holds its elements.
func readAll[T any](s *scanner, known *[]memo[T], decode func(raw []byte) (T, error)) ([]memo[T], error) {
	n := 0
	err := s.sequence('[', ']', func() error {
		if n == len(*known) {
			*known = append(*known, memo[T]{})
		}
		n++
		return (*known)[n-1].read(s, decode)
	})
	return (*known)[:n], err
}
