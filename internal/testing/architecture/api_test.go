package architecture_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/doc"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

var update = flag.Bool("update", false, "add the new exported names to api.txt")

// moduleOnly, in the comment of an exported name, keeps it out of the API.
const moduleOnly = "for this module's commands only"

const apiFile = root + "/api.txt"

// api.txt is what outside programs may rely on. A line is never changed or removed once it has been released.
func TestAPIIsListed(t *testing.T) {
	data, err := os.ReadFile(apiFile)
	must.Succeed(t, err)
	listed := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	exported := exportedAPI(t)
	for _, line := range listed {
		if !slices.Contains(exported, line) {
			t.Errorf("gone or changed, which breaks outside programs: %s", line)
		}
	}
	if *update && !t.Failed() {
		must.Succeed(t, os.WriteFile(apiFile, []byte(strings.Join(exported, "\n")+"\n"), 0o644))
		return
	}
	for _, line := range exported {
		if !slices.Contains(listed, line) {
			t.Errorf("not in api.txt: %s\nUnexport it, say in its comment that it is %s, or run this test with -update.", line, moduleOnly)
		}
	}
}

// exportedAPI returns a line for each name, field and method that an outside module can use.
func exportedAPI(t *testing.T) []string {
	watchSources(t)
	public := []string{".", "./images", "./profiles", "./runner", "./sandbox", "./tools"}
	compiled := map[string]goPackage{}
	for _, p := range goList(t, runtime.GOOS, append([]string{"-export", "-deps"}, public...)...) {
		compiled[p.ImportPath] = p
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path].Export) })
	var api lister
	for _, folder := range public {
		path := filepath.Join(module, folder)
		pkg, err := loader.Import(path)
		must.Succeed(t, err)
		marked := markedNames(t, compiled[path])
		for name := range marked {
			api.unlisted = append(api.unlisted, pkg.Name()+"."+name)
		}
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) && !marked[name] {
				api.object(pkg.Scope().Lookup(name))
			}
		}
	}
	slices.Sort(api.lines)
	return slices.Compact(api.lines)
}

// markedNames returns a package's functions, types, methods and fields whose comments say that they serve only this module.
func markedNames(t *testing.T, p goPackage) map[string]bool {
	fileSet := token.NewFileSet()
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(fileSet, filepath.Join(p.Dir, name), nil, parser.ParseComments)
		must.Succeed(t, err)
		files = append(files, file)
	}
	docs, err := doc.NewFromFiles(fileSet, files, p.ImportPath)
	must.Succeed(t, err)
	marked := map[string]bool{}
	mark := func(name, comment string) {
		if strings.Contains(strings.Join(strings.Fields(comment), " "), moduleOnly) {
			marked[name] = true
		}
	}
	functions := docs.Funcs
	for _, typ := range docs.Types {
		mark(typ.Name, typ.Doc)
		functions = append(functions, typ.Funcs...)
		for _, method := range typ.Methods {
			mark(typ.Name+"."+method.Name, method.Doc)
		}
		for node := range ast.Preorder(typ.Decl) {
			if field, is := node.(*ast.Field); is && len(field.Names) == 1 {
				mark(typ.Name+"."+field.Names[0].Name, field.Doc.Text())
			}
		}
	}
	for _, function := range functions {
		mark(function.Name, function.Doc)
	}
	return marked
}

type lister struct {
	lines []string
	seen  []*types.Named
	// unlisted are the names that serve only this module.
	unlisted []string
}

func (l *lister) add(format string, args ...any) {
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

func spell(typ types.Type) string { return types.TypeString(typ, (*types.Package).Name) }

func (l *lister) object(object types.Object) {
	name := object.Pkg().Name() + "." + object.Name()
	switch object := object.(type) {
	case *types.Const:
		l.add("%s const %s = %s", name, spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		l.add("%s var %s", name, spell(object.Type()))
	case *types.Func:
		l.function(name, object)
	case *types.TypeName:
		if object.IsAlias() {
			l.add("%s = %s", name, spell(types.Unalias(object.Type())))
		}
		l.members(object.Type())
	}
}

// function lists a signature without the parameters' names. An outside module cannot make an argument of an internal
// type, so such a function is listed by its name alone.
func (l *lister) function(name string, function *types.Func) {
	signature := function.Signature()
	if strings.Contains(signature.Params().String(), module+"/internal/") {
		l.add("%s func", name)
		return
	}
	list := func(tuple *types.Tuple) string {
		var spelled []string
		for variable := range tuple.Variables() {
			spelled = append(spelled, spell(variable.Type()))
		}
		return strings.Join(spelled, ", ")
	}
	variadic := ""
	if signature.Variadic() {
		variadic = "..."
	}
	l.add("%s func(%s%s) (%s)", name, list(signature.Params()), variadic, list(signature.Results()))
}

// members lists the fields and methods of one of our types.
func (l *lister) members(typ types.Type) {
	if pointer, is := typ.(*types.Pointer); is {
		typ = pointer.Elem()
	}
	named, is := types.Unalias(typ).(*types.Named)
	if !is || named.Obj().Pkg() == nil || folderOf(named.Obj().Pkg().Path()) == "" || slices.Contains(l.seen, named) {
		return
	}
	l.seen = append(l.seen, named)
	name := spell(named)
	for method := range named.Methods() {
		if method.Exported() && !slices.Contains(l.unlisted, name+"."+method.Name()) {
			l.function(name+"."+method.Name(), method)
		}
	}
	fields, isStruct := named.Underlying().(*types.Struct)
	if !isStruct {
		l.add("%s type %s", name, spell(named.Underlying()))
		return
	}
	l.add("%s type struct", name)
	for field := range fields.Fields() {
		if !field.Exported() || slices.Contains(l.unlisted, name+"."+field.Name()) {
			continue
		}
		l.add("%s.%s field %s", name, field.Name(), spell(field.Type()))
		// An event's payloads are internal types that an outside module reads through its fields.
		if strings.HasPrefix(name, "event.") {
			l.members(field.Type())
		}
	}
}
