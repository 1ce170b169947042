package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

const (
	maxSchemaBytes = 256 << 10
	// Gemini has a limit on depth and does not publish it. No schema written for a model comes near this one.
	maxDepth = 20
	// llama.cpp turns a bound on length into that many grammar rules, and fails on large ones.
	maxRepetition = 1000
)

// node is one schema. Its keywords are open-ended, so no struct fits.
type node = map[string]any

// fitter mends one tool's schema in place.
type fitter struct {
	root    node
	changed bool
}

// newFitter decodes a schema. An absent one has no keywords.
func newFitter(raw json.RawMessage) (*fitter, error) {
	f := &fitter{}
	if len(raw) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber() // so that large integers are not rounded
		if !json.Valid(raw) || decoder.Decode(&f.root) != nil {
			return nil, errors.New("its schema is not a JSON object")
		}
	}
	if f.root == nil {
		f.root = node{}
	}
	return f, nil
}

// fitSchema returns raw itself unless it needs mending, which keeps the author's order of the properties.
func fitSchema(raw json.RawMessage) (json.RawMessage, error) {
	if len(raw) > maxSchemaBytes {
		return nil, fmt.Errorf("its schema is larger than %d KiB", maxSchemaBytes>>10)
	}
	f, err := newFitter(raw)
	if err != nil {
		return nil, err
	}
	switch kind := f.root["type"]; {
	case kind == "object":
	case kind == nil, slices.Contains(list(kind), "object"):
		f.set(f.root, "type", "object")
	default:
		return nil, errors.New("its arguments are not an object")
	}
	if f.root["properties"] == nil {
		f.set(f.root, "properties", node{})
	}
	if err := walk(f.root, 0, f.mend); err != nil {
		return nil, err
	}
	// References come second, because mending can move what they point at.
	if err := walk(f.root, 0, f.mendReference); err != nil {
		return nil, err
	}
	if err := f.checkLoops(); err != nil {
		return nil, err
	}
	if !f.changed {
		return raw, nil
	}
	return json.Marshal(f.root)
}

// walk visits n and every schema below it. Values such as defaults and examples are not schemas.
func walk(n node, depth int, visit func(node)) error {
	if depth > maxDepth {
		return fmt.Errorf("its schema is nested more than %d deep", maxDepth)
	}
	visit(n)
	var below []any
	for keyword, value := range n {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			named, _ := value.(node)
			below = slices.AppendSeq(below, maps.Values(named))
		case "allOf", "anyOf", "oneOf", "prefixItems":
			below = append(below, list(value)...)
		case "items", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties",
			"contains", "propertyNames", "not", "if", "then", "else":
			below = append(below, value)
		}
	}
	for _, value := range below {
		if child, ok := value.(node); ok {
			if err := walk(child, depth+1, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// mend rewrites the keywords of one schema that some provider refuses.
func (f *fitter) mend(n node) {
	f.drop(n, "$schema")
	f.mendBound(n, "exclusiveMinimum", "minimum")
	f.mendBound(n, "exclusiveMaximum", "maximum")
	f.mendItems(n)
	f.dropLargeLimit(n, "maxLength")
	f.dropLargeLimit(n, "maxItems")
	f.mendRequired(n)
}

// mendBound turns an exclusive bound of draft 4, a boolean beside the inclusive bound, into the number of later drafts.
func (f *fitter) mendBound(n node, exclusive, inclusive string) {
	isExclusive, isDraft4 := n[exclusive].(bool)
	if !isDraft4 {
		return
	}
	f.drop(n, exclusive)
	if bound, ok := n[inclusive]; ok && isExclusive {
		f.set(n, exclusive, bound)
		f.drop(n, inclusive)
	}
}

// mendItems gives every array one schema for its items. The items of a tuple may then come in any order.
func (f *fitter) mendItems(n node) {
	if tuple, ok := n["items"].([]any); ok {
		f.set(n, "items", node{})
		f.drop(n, "additionalItems")
		if len(tuple) > 0 {
			f.set(n, "items", node{"anyOf": tuple})
		}
	}
	isArray := n["type"] == "array" || slices.Contains(list(n["type"]), "array")
	if isArray && n["items"] == nil {
		f.set(n, "items", node{})
	}
}

func (f *fitter) dropLargeLimit(n node, keyword string) {
	number, ok := n[keyword].(json.Number)
	if !ok {
		return
	}
	if limit, _ := number.Float64(); limit > maxRepetition {
		f.drop(n, keyword)
	}
}

// mendRequired keeps only the required names that are among the properties.
func (f *fitter) mendRequired(n node) {
	required, isList := n["required"].([]any)
	if !isList {
		f.drop(n, "required")
		return
	}
	properties, _ := n["properties"].(node)
	declared := slices.DeleteFunc(slices.Clone(required), func(entry any) bool {
		name, _ := entry.(string)
		return properties[name] == nil
	})
	switch len(declared) {
	case len(required):
	case 0:
		f.drop(n, "required")
	default:
		f.set(n, "required", declared)
	}
}

func (f *fitter) set(n node, keyword string, value any) {
	n[keyword] = value
	f.changed = true
}

func (f *fitter) drop(n node, keyword string) {
	if _, ok := n[keyword]; ok {
		delete(n, keyword)
		f.changed = true
	}
}

// list returns the items of a JSON array, and none for any other value.
func list(value any) []any {
	items, _ := value.([]any)
	return items
}
