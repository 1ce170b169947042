package command

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/sandbox/sandbox/runner"
)

// Entry is one thing that the user has entered.
type Entry struct {
	// Typed has a label in place of each long paste, and Text the paste itself. Only Typed says what kind of entry
	// this is and which files it names, so a pasted log can neither run nor attach anything.
	Typed, Text string
}

// name returns the /command that e calls. A path such as /etc/hosts is none.
func (e Entry) name() (name string, ok bool) {
	words := strings.Fields(e.Typed)
	if len(words) == 0 {
		return "", false
	}
	name, ok = strings.CutPrefix(words[0], "/")
	return name, ok && !strings.ContainsAny(name, "/*")
}

// Quits reports whether e ends the session.
func (e Entry) Quits() bool {
	name, ok := e.name()
	return ok && (name == "quit" || name == "exit")
}

// IsPrompt reports whether e is for the model.
func (e Entry) IsPrompt() bool {
	_, isCommand := e.name()
	return !isCommand && !e.isShell()
}

// isShell reports whether e is a !command.
func (e Entry) isShell() bool { return strings.HasPrefix(strings.TrimSpace(e.Typed), "!") }

// Prompt returns e as the model gets it.
func (e Entry) Prompt() runner.Prompt {
	return runner.Prompt{Text: strings.TrimSpace(e.Text), Files: e.files()}
}

// files returns the paths that e names with @. One with blanks or odd characters is written as @"a b".
func (e Entry) files() []string {
	var paths []string
	for rest := e.Typed; rest != ""; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		word, after := cutWord(rest)
		path, named := strings.CutPrefix(word, "@")
		path = strings.TrimRight(path, ",.;:!?")
		if named && strings.HasPrefix(path, `"`) {
			if quoted, err := strconv.QuotedPrefix(rest[1:]); err == nil {
				path, _ = strconv.Unquote(quoted)
				after = rest[1+len(quoted):]
			}
		}
		rest = after
		// @packages is the name of a group of hosts.
		if named && path != "" && path != "packages" {
			paths = append(paths, path)
		}
	}
	return paths
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}
