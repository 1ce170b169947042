package editor

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/command"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/workspace"
)

// The search for a name runs between two keys, so it gives up early. A path that is typed folder by folder is found anyway.
const (
	maxNames   = 20_000
	searchTime = 50 * time.Millisecond
	staleAfter = 10 * time.Second
	maxChoices = 50
)

// Completer completes commands, and paths from the names in the user's folder. It opens no file, and follows no
// symlink out of the folder.
type Completer struct {
	Folder policy.Folder
	// Hides says which paths the sandbox does not see, and Changed how its files differ from the folder's.
	Hides   func(rel string) bool
	Changed []workspace.Change

	// names has a slash after each folder.
	names  []string
	listed time.Time
}

// complete returns the last word of line, and what it could become. first says that this is the entry's first line.
func (c *Completer) complete(line string, first bool) (word string, choices []choice) {
	word = line[strings.LastIndexByte(line, ' ')+1:]
	before := line[:len(line)-len(word)]
	name, isCommand := strings.CutPrefix(strings.TrimSpace(before), "/")
	switch {
	case first && before == "" && strings.HasPrefix(word, "/"):
		for _, cmd := range command.All() {
			if strings.HasPrefix(cmd.Name, word[1:]) {
				choices = append(choices, choice{"/" + cmd.Name + " ", cmd.Summary})
			}
		}
	case first && isCommand && !strings.Contains(name, "/"):
		for _, argument := range command.Arguments(name, c.Folder) {
			if strings.HasPrefix(argument, word) && editable(argument) {
				choices = append(choices, choice{text: argument + " "})
			}
		}
	case strings.HasPrefix(word, "@") && !strings.HasPrefix(line, "!"):
		for _, found := range c.find(word[1:]) {
			choices = append(choices, choice{text: mention(found)})
		}
	}
	return word, choices
}

// mention writes a path so that it is read back exactly, and can be shown.
func mention(name string) string {
	quoted := strconv.Quote(name)
	hasEscapes := quoted != `"`+name+`"`
	endsLikeASentence := strings.TrimRight(name, ",.;:!?") != name
	switch {
	case hasEscapes || endsLikeASentence || strings.Contains(name, " "):
		return "@" + quoted + " "
	case strings.HasSuffix(name, "/"):
		return "@" + name
	default:
		return "@" + name + " "
	}
}

// find returns the entries that start with query, and then the paths that hold it anywhere.
func (c *Completer) find(query string) []string {
	root, err := os.OpenRoot(c.Folder.Path)
	if err != nil {
		return nil
	}
	defer root.Close()
	dir, _ := path.Split(query)
	names := c.list(root, dir)
	if query != dir {
		names = append(names, c.all(root)...)
	}
	deleted := map[string]bool{}
	for _, f := range c.Changed {
		deleted[f.Path] = f.Kind == workspace.Deleted
		if f.Kind == workspace.Added {
			names = append(names, f.Path)
		}
	}
	lower := strings.ToLower(query)
	names = slices.DeleteFunc(names, func(name string) bool { return deleted[name] || !strings.Contains(strings.ToLower(name), lower) })
	// Paths that start with the query come first, the shallow ones before the deep. Then come the others, by length.
	const afterAllPrefixes = 1000
	rank := func(name string) int {
		if strings.HasPrefix(name, query) {
			return strings.Count(strings.TrimSuffix(name, "/"), "/")
		}
		return afterAllPrefixes + len(name)
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
	names = slices.Compact(names)
	return names[:min(len(names), maxChoices)]
}

// list returns the paths in dir, which is empty or ends with a slash.
func (c *Completer) list(root *os.Root, dir string) []string {
	folder, err := root.OpenFile(path.Clean("./"+dir), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(maxNames) // What could be read is worth offering.
	var names []string
	for _, entry := range entries {
		name := dir + entry.Name()
		hidden := c.Hides != nil && c.Hides(name)
		if hidden || entry.Name() == ".git" {
			continue
		}
		if entry.Type() == fs.ModeDir {
			name += "/"
		}
		names = append(names, name)
	}
	return names
}

// unsearched are folders with many files that nobody wants to name.
var unsearched = []string{"node_modules", ".venv", "__pycache__"}

// all returns the folder's paths, the shallow ones first.
func (c *Completer) all(root *os.Root) []string {
	if time.Since(c.listed) < staleAfter {
		return c.names
	}
	c.names = c.list(root, "")
	c.listed = time.Now()
	// The list is its own queue: each folder in it adds its entries at the end.
	for i := 0; i < len(c.names); i++ {
		if len(c.names) >= maxNames || time.Since(c.listed) >= searchTime {
			break
		}
		name := c.names[i]
		if strings.HasSuffix(name, "/") && !slices.Contains(unsearched, path.Base(name)) {
			c.names = append(c.names, c.list(root, name)...)
		}
	}
	return c.names
}
