package vet

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/session/proctree"
)

// attribute names the program behind a finding. by is nil if that was not seen.
func (f *finding) attribute(by *proctree.Node) {
	f.by = by
	f.Package, f.Script = packageOf(by)
	for _, link := range chainOf(by) {
		f.Process = proctree.CommandLine(link.Process)
		f.Chain = append(f.Chain, f.Process)
	}
}

// chainOf leaves out each interpreter that a script's #! line started, since the script says more.
func chainOf(n *proctree.Node) []*proctree.Node {
	return slices.DeleteFunc(n.Chain(), func(link *proctree.Node) bool {
		above := link.Above
		return above != nil && above.PID == link.PID && len(link.Argv) > 1 && slices.Contains(link.Argv[1:], above.Path)
	})
}

// packageFolder finds a package's name in the folder in which npm and its likes, or pip, run its script.
var packageFolder = regexp.MustCompile(`.*/node_modules/((?:@[^/]+/)?[^/.][^/]*)|/pip-install-[^/]+/([^/]+)_[0-9a-f]{32}`)

// packageOf returns the package, and the script of it, that a program belongs to.
func packageOf(n *proctree.Node) (name, script string) {
	for _, link := range slices.Backward(n.Chain()) {
		if link.Package != "" {
			return link.Package, link.Script
		}
		if match := packageFolder.FindStringSubmatch(link.Cwd); match != nil && name == "" {
			name = match[1] + match[2]
		}
	}
	return name, ""
}

var (
	interpreter = regexp.MustCompile(`^(node|nodejs|python[0-9.]*|ruby|perl|sh|bash|dash)$`)
	// fileEnding matches what a tool's file has after the tool's name, as in npm-cli.js and yarn-1.22.22.cjs.
	fileEnding = regexp.MustCompile(`(-cli|-[0-9]+)?(\..*)?$`)
)

// toolOf returns the name that a person knows a program by, and the path of its file. For an interpreter, they are its
// script's.
func toolOf(n *proctree.Node) (name, file string) {
	if n == nil {
		return "", ""
	}
	name, file = n.Name(), n.Path
	// After a flag, the next word may be code.
	if interpreter.MatchString(name) && len(n.Argv) > 1 && !strings.HasPrefix(n.Argv[1], "-") {
		name, file = path.Base(n.Argv[1]), n.Argv[1]
	}
	if !path.IsAbs(file) {
		file = path.Join(n.Cwd, file)
	}
	return fileEnding.ReplaceAllString(name, ""), path.Clean(file)
}
