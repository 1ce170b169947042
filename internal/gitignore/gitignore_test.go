package gitignore

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var roomy = Limit{Patterns: 100, Bytes: 1000}

func TestAgreesWithGit(t *testing.T) {
	files := []string{
		"a", "a.o", "keep.o", "d/a", "d/a.o", "d/e/a", "d/keep", "build/x", "d/build", "{a,b}", "#x", "!x", "sp ", "x1", "x[1]", "doc/e/f/g.md",
		"é", "x]", `b\`,
	}
	dir := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	write := func(name, text string) {
		_ = os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o755)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	git("init", "-q")
	for _, name := range files {
		write(name, "")
	}
	for _, rules := range []string{
		// Names and paths.
		"a", "/a", "build/", "d/a", "{a,b}",
		// Wildcards.
		"?", "??", "d/*", "**/e", "doc/**/*.md", "doc/***/g.md", "d/**/",
		// Negation.
		"*.o\n!keep.o", "d/**\n!d/keep", "d\n!d/keep", "*\n!*/\n!*.o",
		// Sets.
		"x[0-9]", "x[!2]", "x[[:digit:]]", "x[]]", "x[",
		// Comments, escapes and trailing spaces.
		"#x", `\#x`, `\!x`, `x\[1\]`, `sp\ `, "a  ", `b\\ `,
		// A file as Windows saves it.
		"\ufeffa\r\n*.o\r\n",
	} {
		write(".git/info/exclude", rules)
		want := strings.Split(git("ls-files", "-z", "--others", "--ignored", "--exclude-standard"), "\x00")
		ignore := (*Rules)(nil).Within("", rules, roomy)
		for _, name := range files {
			got := ignore.Ignores(name, false)
			for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
				got = got || ignore.Ignores(dir, true)
			}
			if got != slices.Contains(want, name) {
				t.Errorf("rules %q ignore %q: %v, and git says otherwise", rules, name, got)
			}
		}
	}
}

func TestPatternsAreRelativeToTheirFile(t *testing.T) {
	var rules *Rules
	rules = rules.Above("app", "/app/out\n/top\n*.log", roomy).Within("src", "/gen\n!keep.log", roomy)
	for name, want := range map[string]bool{"src/gen": true, "src/a/gen": false, "src/a.log": true, "src/keep.log": false} {
		if got := rules.Ignores(name, false); got != want {
			t.Errorf("%s is ignored: %t", name, got)
		}
	}
	if above := rules.parent; !above.Ignores("out", true) || above.Ignores("top", true) {
		t.Error("the file above is not read from its own folder")
	}
}

func TestNestedFilesShareOneLimit(t *testing.T) {
	for _, limit := range []Limit{{Patterns: 4, Bytes: 1000}, {Patterns: 100, Bytes: 10}} {
		for files, want := range []bool{true, true, false} {
			var r *Rules
			for range files {
				r = r.Within("/", "x\nx\n", limit)
			}
			if got := r.Within("/", "late\n", limit).Ignores("/late", false); got != want {
				t.Errorf("with %+v, beneath %d files, ignored is %t", limit, files, got)
			}
		}
	}
}
