package schema

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// mendReference turns a reference to nothing, or to another document, into a schema that takes any value.
func (f *fitter) mendReference(n node) {
	if ref, _ := n["$ref"].(string); f.resolve(ref) == nil {
		f.drop(n, "$ref")
	}
}

// resolve follows a JSON pointer within the schema, and returns nil if no schema is there.
func (f *fitter) resolve(ref string) node {
	ref, err := url.PathUnescape(ref)
	steps := strings.Split(ref, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	var at any = f.root
	for _, step := range steps[1:] {
		if object, ok := at.(node); ok {
			at = object[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		} else if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list(at)) {
			at = list(at)[i]
		} else {
			return nil
		}
	}
	target, _ := at.(node)
	return target
}

// checkLoops refuses a schema that must contain itself, which no finite arguments satisfy.
func (f *fitter) checkLoops() error {
	var loop string
	finished := map[string]bool{} // false while a reference is being followed
	var follow func(value any)
	follow = func(value any) {
		n, _ := value.(node)
		if ref, ok := n["$ref"].(string); ok {
			if done, seen := finished[ref]; !seen {
				finished[ref] = false
				follow(f.resolve(ref))
				finished[ref] = true
			} else if !done {
				loop = ref
			}
		}
		properties, _ := n["properties"].(node)
		followed := map[string]bool{} // a name that is listed twice is followed once
		for _, entry := range list(n["required"]) {
			name, _ := entry.(string)
			if !followed[name] {
				followed[name] = true
				follow(properties[name])
			}
		}
		for _, part := range list(n["allOf"]) {
			follow(part)
		}
	}
	if err := walk(f.root, 0, func(n node) { follow(n) }); err != nil {
		return err
	}
	if loop != "" {
		return fmt.Errorf("its schema requires %s to contain itself", loop)
	}
	return nil
}
