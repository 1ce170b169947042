package batch

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

var (
	commentLine = regexp.MustCompile(`(?m)^[ \t]*(#|//).*$`)
	// jsonStart matches an object with a quoted key, or an array of those.
	jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)
	// yamlPlace matches how the YAML library names a line in an error.
	yamlPlace = regexp.MustCompile(`(?s)^yaml: (?:unmarshal errors:\s+)?(?:line (\d+): )?(.*)`)
)

// readNodes returns a node for each entry, whichever of the two formats the file has.
func readNodes(data []byte) ([]*yaml.Node, []mistake) {
	decoded, _ := textfile.Decode(data)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	withoutComments := commentLine.ReplaceAllString(text, "")
	if jsonStart.MatchString(withoutComments) {
		return readJSON(withoutComments)
	}
	return readYAML(text)
}

// readYAML takes any number of documents, each a list of entries or a single one.
func readYAML(text string) (nodes []*yaml.Node, mistakes []mistake) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	lines := strings.Split(text, "\n")
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nodes, mistakes
		}
		if err != nil {
			return nodes, append(mistakes, syntaxMistake(err, lines))
		}
		top := document.Content[0]
		mistakes = append(mistakes, findTags(top, lines)...)
		switch {
		case top.Kind == yaml.SequenceNode:
			nodes = append(nodes, top.Content...)
		case top.Tag != "!!null":
			nodes = append(nodes, top)
		}
	}
}

// findTags refuses values that start with "!". YAML would drop it, and `! grep -q TODO *` would run as its opposite.
func findTags(node *yaml.Node, lines []string) (mistakes []mistake) {
	if node.Kind == yaml.ScalarNode && node.Line <= len(lines) {
		line := []rune(lines[node.Line-1])
		if node.Column <= len(line) && line[node.Column-1] == '!' {
			return []mistake{mistakeAt(node.Line, "put quotes around a value that starts with !")}
		}
	}
	for _, child := range node.Content {
		mistakes = append(mistakes, findTags(child, lines)...)
	}
	return mistakes
}

// syntaxMistake adds the likely cause to an error of the YAML parser.
func syntaxMistake(err error, lines []string) mistake {
	m := yamlMistake(err, 1)
	cause := m.err.Error()
	noBreakSpace := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "\u00a0") })
	switch {
	case noBreakSpace >= 0 && noBreakSpace < m.line:
		return mistakeAt(m.line, "%s (line %d has a no-break space; make it a plain one)", cause, noBreakSpace+1)
	case strings.Contains(cause, "mapping values are not allowed"):
		return mistakeAt(m.line, "%s (put quotes around a value that has a colon and a space in it)", cause)
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "tab character"):
		return mistakeAt(m.line, "%s (indent with spaces, and put quotes around a value that starts with @ or `)", cause)
	}
	return m
}

// yamlMistake moves the line out of an error of the YAML library. line is for one that names none.
func yamlMistake(err error, line int) mistake {
	match := yamlPlace.FindStringSubmatch(err.Error())
	if match == nil {
		return mistake{line, err}
	}
	if named, err := strconv.Atoi(match[1]); err == nil {
		line = named
	}
	return mistakeAt(line, "%s", match[2])
}
