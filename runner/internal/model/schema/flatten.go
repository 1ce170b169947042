package schema

import (
	"bytes"
	"encoding/json"
)

// flatten takes anyOf, oneOf and allOf off the top of each schema. The properties of each alternative become optional
// properties of the whole.
func (s *Set) flatten() {
	for i, d := range s.Declarations {
		// A schema that cannot be flattened stays, and the server's error names its tool.
		if flat, err := flattenSchema(d.Schema); err == nil {
			s.Declarations[i].Schema = flat
		}
	}
}

// flattenSchema takes a schema that has been fitted.
func flattenSchema(raw json.RawMessage) (json.RawMessage, error) {
	// Most schemas have none of the three keywords, and need not be decoded.
	if !bytes.Contains(raw, []byte(`Of"`)) {
		return raw, nil
	}
	f, err := newFitter(raw)
	if err != nil {
		return nil, err
	}
	properties := node{}
	addProperties(properties, f.root)
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		for _, entry := range list(f.root[keyword]) {
			alternative, _ := entry.(node)
			addProperties(properties, alternative)
			if ref, ok := alternative["$ref"].(string); ok {
				addProperties(properties, f.resolve(ref))
			}
		}
		f.drop(f.root, keyword)
	}
	if !f.changed {
		return raw, nil
	}
	f.root["properties"] = properties
	flat, err := json.Marshal(f.root)
	if err != nil {
		return nil, err
	}
	return fitSchema(flat) // a reference may have pointed into an alternative
}

// addProperties adds the properties of the schema from. A property that is there already may then have either form.
func addProperties(properties, from node) {
	more, _ := from["properties"].(node)
	for name, property := range more {
		if earlier, ok := properties[name]; ok {
			property = node{"anyOf": []any{earlier, property}}
		}
		properties[name] = property
	}
}
