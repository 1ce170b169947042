package rules

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// covers reports whether a command consists only of what the rules name. The image decides whether bash or a POSIX
// shell runs it, and they split some text differently, so both readings must be covered.
func covers(rules []Rule, command string) bool {
	if len(rules) == 0 || mayBeMisread(command) {
		return false
	}
	for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX} {
		file := parseAs(language, command)
		if file == nil || len(file.Stmts) == 0 {
			return false
		}
		covered := true
		syntax.Walk(file, func(node syntax.Node) bool {
			covered = covered && harmless(rules, node)
			return covered
		})
		if !covered {
			return false
		}
	}
	return true
}

// mayBeMisread reports whether a command holds something that our parser and a real shell may read differently.
func mayBeMisread(command string) bool {
	// They disagree about carriage returns and NULs.
	hasControl := strings.ContainsFunc(command, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
	// They disagree about a backslash that continues a line in a comment, a here-document or an expansion.
	hasContinuation := strings.Contains(command, "\\\n") && strings.ContainsAny(command, "#<$")
	// They disagree about where backquotes end that hold an escape, a comment, a quote or a here-document.
	hasBackquotes := strings.Contains(command, "`") && strings.ContainsAny(command, `\#'"<`)
	return hasControl || hasContinuation || hasBackquotes
}

// harmless lists what a covered command may be made of. Anything else could set a variable, write a file or run code.
func harmless(rules []Rule, node syntax.Node) bool {
	switch node := node.(type) {
	case nil, *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.IfClause,
		*syntax.Word, *syntax.Lit:
		return true
	case *syntax.SglQuoted:
		return !node.Dollar
	case *syntax.DblQuoted:
		return !node.Dollar
	case *syntax.CmdSubst:
		return !node.TempFile && !node.ReplyVar
	case *syntax.ParamExp:
		return !node.Excl && node.Index == nil && node.Slice == nil && node.Repl == nil && node.Exp == nil
	case *syntax.Redirect:
		return touchesNoFile(node)
	case *syntax.CallExpr:
		words := unquoteAll(node.Args)
		return len(node.Assigns) == 0 && slices.ContainsFunc(rules, func(r Rule) bool { return r.isPrefixOf(words) })
	}
	return false
}

// touchesNoFile accepts only the likes of 2>&1 and >/dev/null.
func touchesNoFile(r *syntax.Redirect) bool {
	if r.N != nil && r.N.Value != "1" && r.N.Value != "2" {
		return false
	}
	target := unquote(r.Word).text
	switch r.Op {
	case syntax.DplOut:
		return target == "1" || target == "2"
	case syntax.RdrOut, syntax.AppOut, syntax.RdrIn:
		return target == "/dev/null"
	default:
		return false
	}
}

// isPrefixOf reports whether a command's words are known to start with the rule's.
func (r Rule) isPrefixOf(words []word) bool {
	if len(words) < len(r.words) {
		return false
	}
	same := func(want string, w word) bool { return w.known && w.text == want }
	return slices.EqualFunc(r.words, words[:len(r.words)], same)
}

// AllowPrograms returns a Set that also allows each program in a command, with any arguments, and their names. If a
// name is computed or the command does not parse, it returns s and no names.
func (s Set) AllowPrograms(command string) (wider Set, programs []string) {
	file := parseAs(syntax.LangBash, command)
	if file == nil {
		return s, nil
	}
	allKnown := true
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			program := unquote(call.Args[0])
			allKnown = allKnown && program.known
			if !slices.Contains(programs, program.text) {
				programs = append(programs, program.text)
			}
		}
		return allKnown
	})
	if !allKnown {
		return s, nil
	}
	wider = s
	wider.Allow = slices.Clone(s.Allow)
	for _, program := range programs {
		wider.Allow = append(wider.Allow, Rule{entry: shellTool + "(" + program + ")", tool: shellTool, words: []string{program}})
	}
	return wider, programs
}
