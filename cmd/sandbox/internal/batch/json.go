package batch

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// readJSON takes objects one after the other, or in an array. The YAML library cannot: it lacks some of JSON's escapes.
func readJSON(text string) (nodes []*yaml.Node, _ []mistake) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	reader := jsonReader{decoder: decoder, text: text, line: 1}
	for decoder.More() {
		node, err := reader.next()
		if err != nil {
			return nodes, []mistake{mistakeAt(reader.line, "this is not valid JSON: %w", err)}
		}
		if node.Kind == yaml.SequenceNode {
			nodes = append(nodes, node.Content...)
		} else {
			nodes = append(nodes, node)
		}
	}
	if _, err := reader.token(); !errors.Is(err, io.EOF) {
		return nodes, []mistake{mistakeAt(reader.line, "this is not valid JSON: a bracket closes nothing")}
	}
	return nodes, nil
}

// jsonReader turns JSON into the nodes that the same YAML would give.
type jsonReader struct {
	decoder *json.Decoder
	text    string
	// line is that of the byte at offset, where the last token ended.
	line, offset int
	// depth counts the objects and arrays that are open.
	depth int
}

func (r *jsonReader) token() (json.Token, error) {
	token, err := r.decoder.Token()
	// An entry that breaks off is wrong at its last token, and not on the later line where that shows.
	if err == nil || r.depth == 0 {
		end := int(r.decoder.InputOffset())
		r.line += strings.Count(r.text[r.offset:end], "\n")
		r.offset = end
	}
	return token, err
}

func (r *jsonReader) next() (*yaml.Node, error) {
	token, err := r.token()
	if err != nil {
		return nil, cutShort(err)
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: r.line}
	switch token := token.(type) {
	case string:
		node.Value = token
	case json.Number:
		node.Value = token.String()
	case bool:
		node.Value = strconv.FormatBool(token)
	case nil:
		node.Tag, node.Value = "!!null", "null"
	case json.Delim:
		node.Kind, node.Tag = yaml.MappingNode, "!!map"
		if token == '[' {
			node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
		}
		return node, r.fill(node)
	}
	return node, nil
}

// fill reads the rest of an object or an array.
func (r *jsonReader) fill(node *yaml.Node) error {
	r.depth++
	defer func() { r.depth-- }()
	for r.decoder.More() {
		child, err := r.next()
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	_, err := r.token()
	return cutShort(err)
}

// cutShort is for an error inside an entry, where the text must not end.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
