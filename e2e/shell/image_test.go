package shell_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

func TestFileToolsNeedNothingFromTheImage(t *testing.T) {
	t.Parallel()
	empty := harness.EmptyImage(t)
	u := harness.New(t)
	model := script(u,
		tools.WriteFile{Path: "dir/a.txt", NewContent: "one\n"},
		tools.Replace{Path: "dir/a.txt", OldString: "one", NewString: "two"},
		tools.ReadFile{Path: "dir/a.txt"},
		tools.ReadManyFiles{Paths: []string{"dir"}},
		tools.GrepSearch{Pattern: "tw."},
		tools.Glob{Pattern: "**/*.txt"},
		tools.ListDirectory{Path: "dir"},
		command("true"),
	)
	u.Run("run", "--yes", "--image", empty, "go").OK().Says("added    dir/a.txt")
	for i, want := range []string{"a.txt", "a.txt", "two", "two", "two", "a.txt", "a.txt", "no shell"} {
		harness.Has(t, results(model)[i], want)
	}
	u.Run("shell", "--image", empty).Exits(127).Says("no shell")
}
