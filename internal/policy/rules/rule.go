package rules

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Rule is one entry: a tool, or the leading words of a shell command.
type Rule struct {
	entry string
	// tool may end in *, for all the tools of an MCP server.
	tool  string
	words []string
}

// Parse reads TOOL or run_shell_command(WORDS).
func Parse(entry string) (Rule, error) {
	// A no-break space, as pasted from a web page, would make an exclusion that never matches.
	entry = strings.TrimSpace(strings.ReplaceAll(entry, "\u00a0", " "))
	tool, inner, hasCommand := strings.Cut(entry, "(")
	rule := Rule{entry: entry, tool: canonical(strings.TrimSpace(tool))}
	inner, closed := strings.CutSuffix(inner, ")")
	var err error
	switch {
	case rule.tool == "" || strings.ContainsAny(strings.TrimSuffix(rule.tool, "*"), " \t\r\n)*"):
		err = errors.New("write a tool's name, or run_shell_command(COMMAND)")
	case !hasCommand:
	case !closed:
		err = errors.New("the closing parenthesis is missing")
	case rule.tool != shellTool:
		err = errors.New("only run_shell_command takes a command in parentheses")
	default:
		rule.words, err = leadingWords(inner)
	}
	if err != nil {
		return Rule{}, fmt.Errorf("rule %q: %w", entry, err)
	}
	return rule, nil
}

// String returns the entry as it was written.
func (r Rule) String() string { return r.entry }

// Tool returns the name of the tool that the rule is about.
func (r Rule) Tool() string { return r.tool }

// whole reports whether the rule is about a whole tool, and not about some commands of the shell.
func (r Rule) whole() bool { return len(r.words) == 0 }

func (r Rule) names(tool string) bool {
	prefix, wildcard := strings.CutSuffix(r.tool, "*")
	return r.tool == tool || (wildcard && strings.HasPrefix(tool, prefix))
}

func leadingWords(command string) ([]string, error) {
	// Other agents end a rule with ":*" or " *" to make it a prefix. Here every rule is one.
	command = strings.TrimSpace(command)
	command = strings.TrimSuffix(command, ":*")
	command = strings.TrimSuffix(command, " *")
	invalid := errors.New("give the leading words of one command, with no operator, variable or wildcard")
	file := parseAs(syntax.LangBash, command)
	if file == nil || len(file.Stmts) != 1 {
		return nil, invalid
	}
	statement := file.Stmts[0]
	if len(statement.Redirs) > 0 || statement.Background || statement.Negated {
		return nil, invalid
	}
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok {
		// Bash reads export, time and their like as syntax, where POSIX sees plain commands.
		file = parseAs(syntax.LangPOSIX, command)
		if file != nil && len(file.Stmts) == 1 {
			call, ok = file.Stmts[0].Cmd.(*syntax.CallExpr)
		}
	}
	if !ok || len(call.Assigns) > 0 {
		return nil, invalid
	}
	var words []string
	for _, w := range unquoteAll(call.Args) {
		if !w.known {
			return nil, invalid
		}
		words = append(words, w.text)
	}
	return words, nil
}

// canonical translates the other names that Gemini CLI's settings have for the same tools.
func canonical(tool string) string {
	switch tool {
	case "ShellTool", "Shell":
		return shellTool
	case "ReadFileTool", "ReadFile":
		return "read_file"
	case "WriteFileTool", "WriteFile":
		return "write_file"
	case "EditTool", "Edit":
		return "replace"
	case "ReadManyFilesTool", "ReadManyFiles":
		return "read_many_files"
	case "LSTool":
		return "list_directory"
	case "GlobTool":
		return "glob"
	case "GrepTool", "search_file_content":
		return "grep_search"
	case "WebFetchTool", "WebFetch":
		return "web_fetch"
	case "WebSearchTool", "GoogleSearch":
		return "google_web_search"
	case "MemoryTool":
		return "save_memory"
	}
	return tool
}
