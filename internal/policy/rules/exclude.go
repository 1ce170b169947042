package rules

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxSteps bounds the search through commands that start other commands.
const maxSteps = 50_000

const unreadable = "tools.exclude cannot be checked against a command that is too long or does not parse; send a simpler one"

// search looks through one command for what an exclusion names. It keeps the first reason to refuse.
type search struct {
	rules  []Rule
	steps  int
	reason string
}

// excludes returns why the rules refuse a command, or nothing. A command that cannot be checked is refused too, since
// --yes would otherwise run it.
func excludes(rules []Rule, command string) string {
	if len(rules) == 0 {
		return ""
	}
	s := search{rules: rules}
	if strings.Contains(command, unknown) || !s.script(command) {
		return unreadable
	}
	return s.reason
}

// script searches a shell script in every way that a shell could read it, and reports whether any of them parses.
func (s *search) script(text string) (parsed bool) {
	const bytesPerStep = 16
	s.steps += len(text) / bytesPerStep
	for _, reading := range slices.Compact([]string{text, asShellsRead(text)}) {
		for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX} {
			if file := parseAs(language, reading); file != nil {
				parsed = true
				syntax.Walk(file, s.visit)
			}
		}
	}
	return parsed
}

// asShellsRead rewrites a script so that our parser reads it as a shell may. Unlike a shell, the parser drops a carriage
// return before a newline, continues a comment after a backslash, and does not know that &> ends a command in POSIX.
func asShellsRead(script string) string {
	lines := strings.Split(strings.NewReplacer("\r", "_", "&>", "& >").Replace(script), "\n")
	for i, line := range lines {
		if strings.Contains(line, "#") && strings.HasSuffix(line, `\`) {
			lines[i] += " "
		}
	}
	return strings.Join(lines, "\n")
}

func (s *search) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Stmt:
		if call, ok := node.Cmd.(*syntax.CallExpr); ok {
			s.call(unquoteAll(call.Args), node.Redirs, true)
		}
	case *syntax.DeclClause:
		s.call([]word{{text: node.Variant.Value, known: true}}, nil, true)
	}
	return s.reason == ""
}

// call checks one simple command. certain is false where the first word may instead be the value of a wrapper's option.
func (s *search) call(words []word, input []*syntax.Redirect, certain bool) {
	s.steps++
	if s.steps > maxSteps {
		s.reason = unreadable
	}
	if len(words) == 0 || s.reason != "" {
		return
	}
	program, args := baseName(words[0].text), words[1:]
	if strings.Contains(program, unknown) {
		if certain {
			s.reason = "tools.exclude cannot be checked against a program whose name is computed; write the name out"
		}
		return
	}
	for _, rule := range s.rules {
		if baseName(rule.words[0]) == program && follows(rule.words[1:], args) {
			s.reason = fmt.Sprintf("tools.exclude has %s", rule)
			return
		}
	}
	s.started(program, args, input)
}

// started checks the commands that well-known programs run on behalf of their caller.
func (s *search) started(program string, args []word, input []*syntax.Redirect) {
	switch program {
	case "command", "builtin", "exec", "env", "sudo", "doas", "nohup", "nice", "ionice", "time", "timeout", "xargs",
		"setsid", "stdbuf", "busybox", "watch":
		onlyLooksUp := program == "command" && len(args) > 0 && strings.EqualFold(args[0].text, "-v")
		if !onlyLooksUp {
			s.wrapped(args, input)
		}
	case "find":
		for i, arg := range args {
			if slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, arg.text) {
				s.call(args[i+1:], nil, true)
			}
		}
	case "eval", "trap":
		var texts []string
		for _, arg := range args {
			texts = append(texts, arg.text)
		}
		s.inner(strings.Join(texts, " "))
	case "sh", "bash", "dash", "ash", "zsh", "ksh":
		s.shell(args, input)
	}
}

// wrapped finds the command after a wrapper's own arguments. A word after an option may be its value or the command.
func (s *search) wrapped(args []word, input []*syntax.Redirect) {
	afterOption := false
	for i, arg := range args {
		isAssignment := strings.Contains(arg.text, "=")           // as in `env A=1`
		isNumber := strings.IndexAny(arg.text, "0123456789") == 0 // as in `timeout 5s`
		if isOption(arg) || isAssignment || isNumber {
			afterOption = isOption(arg)
			continue
		}
		s.call(args[i:], input, !afterOption)
		if !afterOption {
			return
		}
		afterOption = false
	}
}

// shell checks the script that a shell gets with -c, or else on its input.
func (s *search) shell(args []word, input []*syntax.Redirect) {
	isScriptOption := func(w word) bool {
		return isOption(w) && !strings.HasPrefix(w.text, "--") && strings.Contains(w.text, "c")
	}
	if i := slices.IndexFunc(args, isScriptOption); i >= 0 {
		if j := slices.IndexFunc(args[i:], func(w word) bool { return !isOption(w) }); j >= 0 {
			s.inner(args[i+j].text)
		}
		return
	}
	for _, redirect := range input {
		switch {
		case redirect.Op == syntax.WordHdoc:
			s.inner(unquote(redirect.Word).text)
		case redirect.Hdoc != nil:
			// A here-document is expanded like text in double quotes.
			quoted := &syntax.DblQuoted{Parts: redirect.Hdoc.Parts}
			s.inner(unquote(&syntax.Word{Parts: []syntax.WordPart{quoted}}).text)
		}
	}
}

// inner checks a script that is the argument of a command. Its computed parts become a variable, so that it parses.
func (s *search) inner(script string) {
	parsed := s.script(strings.ReplaceAll(script, unknown, "${unknown}"))
	if !parsed && s.reason == "" {
		s.reason = unreadable
	}
}

// follows reports whether args may begin with want. Options, each with a possible value, can stand in between.
func follows(want []string, args []word) bool {
	afterOption := false
	for _, arg := range args {
		switch {
		case len(want) == 0:
			return true
		case arg.text == want[0] || (!afterOption && mayBe(arg, want[0])):
			want, afterOption = want[1:], false
		case isOption(arg):
			afterOption = !strings.Contains(arg.text, "=")
		case afterOption:
			afterOption = false
		case !strings.HasPrefix(want[0], "-"):
			return false
		}
	}
	return len(want) == 0
}

// mayBe reports whether a computed word could turn out to be want. Options are taken only as they are written.
func mayBe(arg word, want string) bool {
	start, _, _ := strings.Cut(arg.text, unknown)
	if i := strings.IndexAny(start, "*?[{"); i >= 0 {
		start = start[:i]
	}
	return !arg.known && !strings.HasPrefix(want, "-") && strings.HasPrefix(want, start)
}

func isOption(w word) bool { return strings.HasPrefix(w.text, "-") }

func baseName(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }
