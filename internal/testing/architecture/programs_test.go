package architecture_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestOneFunctionFindsEveryProgram(t *testing.T) {
	const finder = "internal/hostfs/program"
	starts := regexp.MustCompile(`\b(exec\.(Command|CommandContext|LookPath)|os\.StartProcess|syscall\.(Exec|ForkExec)|NewShellProgramFunc\w*)\(`)
	seen := false
	for _, p := range product(t) {
		folder := folderOf(p.ImportPath)
		for _, name := range p.GoFiles {
			source, err := os.ReadFile(filepath.Join(p.Dir, name))
			must.Succeed(t, err)
			call := starts.Find(source)
			seen = seen || call != nil && folder == finder
			if call != nil && !within(folder, finder, executors) {
				t.Errorf("%s/%s calls %s…), which could run a repository's program; use %s", folder, name, call, finder)
			}
		}
	}
	if !seen {
		t.Errorf("%s starts no program, so this test looks for the wrong calls", finder)
	}
}
