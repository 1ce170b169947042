package batch

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/giturl"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/internal/session/replay"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/runner"
)

const formatHint = "A batch file is a YAML list, or JSON Lines. An entry has name, workspace, and task or command; " +
	"it may have check, profile and model."

// commentWithoutSpace matches a comment with no space after its sign.
var commentWithoutSpace = regexp.MustCompile(`^#[^\s#]`)

// entry is one task or command of a batch file.
type entry struct {
	name, workspace, task, command, check, profile, model string
	// line is where it starts in the file.
	line int
	// hash changes when the entry is edited, so that an earlier result does not count for it.
	hash string
}

// mistake is something wrong at a line of the batch file.
type mistake struct {
	line int
	err  error
}

func mistakeAt(line int, format string, args ...any) mistake {
	return mistake{line, fmt.Errorf(format, args...)}
}

// refuse makes one error of a file's mistakes, with the first hint that they have. It is nil if there are none.
func refuse(file string, mistakes []mistake) error {
	const maxShown = 20
	if len(mistakes) == 0 {
		return nil
	}
	slices.SortStableFunc(mistakes, func(a, b mistake) int { return a.line - b.line })
	var lines []error
	shown, more := console.FirstFew(mistakes, maxShown)
	for _, m := range shown {
		lines = append(lines, fmt.Errorf("%s:%d: %w", file, m.line, m.err))
	}
	if more > 0 {
		lines = append(lines, fmt.Errorf("and %d more", more))
	}
	all := errors.Join(lines...)
	_, hint := fault.Describe(all)
	return fault.New(fault.Usage, all, "Nothing was run. "+cmp.Or(hint, formatHint))
}

// readEntries returns the entries of a batch file, with their paths made absolute. flags are those of the command.
func readEntries(src source, flags runner.Config) ([]entry, error) {
	entries, mistakes := parse(src.data)
	defaultWorkspace, err := absolute(flags.Workspace)
	if err != nil {
		return nil, err
	}
	for i := range entries {
		entries[i].hash = entries[i].hashWith(defaultWorkspace, flags.Check)
		if err := entries[i].locate(filepath.Dir(src.path)); err != nil {
			mistakes = append(mistakes, mistake{entries[i].line, err})
		}
	}
	return entries, refuse(src.name, mistakes)
}

// absolute returns the workspace that -C stands for, which is the current folder if it is empty.
func absolute(workspace string) (string, error) {
	if giturl.Is(workspace) {
		return workspace, nil
	}
	folder, err := filepath.Abs(workspace)
	return dirs.Resolve(folder), err
}

// hashWith sums up the entry as it is written. Where it names no workspace or check, the command's own count, since a
// result says nothing of another folder or another check. --model and --profile do not: people change those to retry
// what failed.
func (e *entry) hashWith(workspace, check string) string {
	asked := []string{cmp.Or(e.workspace, workspace), e.task, e.command, cmp.Or(e.check, check), e.profile, e.model}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", asked)))
}

// parse reads a batch file's bytes. It goes on after a mistake wherever it can.
func parse(data []byte) (entries []entry, mistakes []mistake) {
	nodes, mistakes := readNodes(data)
	if len(nodes) == 0 && len(mistakes) == 0 {
		return nil, []mistake{mistakeAt(1, "the file has no entries")}
	}
	lineOf := map[string]int{}
	for _, node := range nodes {
		e, wrong := readEntry(node)
		mistakes = append(mistakes, wrong...)
		// Names of sessions ignore letter case.
		key := strings.ToLower(e.name)
		first, taken := lineOf[key]
		if taken && key != "" {
			mistakes = append(mistakes, mistakeAt(e.line, "the name %q is on line %d already", e.name, first))
			continue
		}
		lineOf[key] = e.line
		entries = append(entries, e)
	}
	return entries, mistakes
}

func readEntry(node *yaml.Node) (e entry, mistakes []mistake) {
	e.line = node.Line
	if node.Kind != yaml.MappingNode {
		return e, []mistake{mistakeAt(e.line, "an entry is a set of keys and values")}
	}
	var given map[string]yaml.Node
	if err := node.Decode(&given); err != nil {
		return e, []mistake{yamlMistake(err, e.line)}
	}
	fields := map[string]*string{
		"name": &e.name, "workspace": &e.workspace, "task": &e.task, "command": &e.command,
		"check": &e.check, "profile": &e.profile, "model": &e.model,
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value := given[key]
		var err error
		if field, known := fields[key]; known {
			*field, err = readValue(key, &value)
		} else {
			err = unknownKey(key, slices.Sorted(maps.Keys(fields)))
		}
		if err != nil {
			mistakes = append(mistakes, mistake{value.Line, err})
		}
	}
	if len(mistakes) > 0 {
		return e, mistakes
	}
	if err := e.checkKeys(); err != nil {
		return e, []mistake{{e.line, err}}
	}
	return e, nil
}

// readValue returns "" for a null that is spelled out. An empty value is most often a variable that was not set, so it
// is an error, as it is for a flag.
func readValue(key string, value *yaml.Node) (string, error) {
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	text := strings.TrimSpace(value.Value)
	switch {
	case value.Kind != yaml.ScalarNode:
		return "", fmt.Errorf("%s takes text; put quotes around a value that starts with [ or {", key)
	case isCutShort(key, value):
		return "", fmt.Errorf("%s ends before %q, which YAML takes for a comment; put quotes around the value, or a space after the #",
			key, value.LineComment)
	case text == "":
		return "", fmt.Errorf("%s is empty", key)
	case value.Tag == "!!null" && text != "~":
		return "", nil
	}
	return text, nil
}

// isCutShort reports whether a comment looks like a part of the free text before it, as in `task: Fix issue #12`.
func isCutShort(key string, value *yaml.Node) bool {
	freeText := key == "task" || key == "command" || key == "check"
	unquoted := value.Style == 0
	return freeText && unquoted && commentWithoutSpace.MatchString(value.LineComment)
}

func unknownKey(key string, known []string) error {
	if near, edits := notation.Nearest(key, known); edits <= 2 {
		return fmt.Errorf("unknown key %q; did you mean %q?", key, near)
	}
	return fmt.Errorf("unknown key %q", key)
}

func (e *entry) checkKeys() error {
	switch {
	case e.name == "":
		return errors.New("the entry has no name")
	case termtext.Prose(e.name) != e.name || strings.ContainsAny(e.name, "\n\t"):
		return fmt.Errorf("the name %q has a line break or an invisible character", e.name)
	case e.task == "" && e.command == "":
		return fmt.Errorf("%s has neither a task nor a command", e.name)
	case e.task != "" && e.command != "":
		return fmt.Errorf("%s has both a task and a command", e.name)
	}
	return nil
}

// locate makes the entry's paths start at the batch file's folder.
func (e *entry) locate(folder string) (err error) {
	if e.workspace != "" && !giturl.Is(e.workspace) {
		if e.workspace, err = notation.Path(e.workspace, folder); err != nil {
			return err
		}
	}
	if notation.IsProfileFile(e.profile) {
		if e.profile, err = notation.Path(e.profile, folder); err != nil {
			return err
		}
	}
	if recording, isReplay := strings.CutPrefix(e.model, replay.Prefix); isReplay {
		recording, err = notation.Path(recording, folder)
		e.model = replay.Prefix + recording
	}
	return err
}
