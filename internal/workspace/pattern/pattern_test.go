package pattern

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestIgnoreAgreesWithGit(t *testing.T) {
	files := []string{
		"a", "a.o", "keep.o", "d/a", "d/a.o", "d/e/a", "d/keep", "build/x", "d/build", "{a,b}", "#x", "!x", "sp ", "x1", "x[1]", "doc/e/f/g.md",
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
		"a", "/a", "*.o\n!keep.o", "build/", "d/a", "d/**\n!d/keep", "d\n!d/keep", "**/e", "doc/**/*.md", "d/*", "{a,b}", "#x", `\#x`, `\!x`,
		`sp\ `, "a  ", "x[0-9]", "x[!2]", `x\[1\]`, "?", "\ufeffa\r\n*.o\r\n", "*\n!*/\n!*.o",
	} {
		write(".git/info/exclude", rules)
		want := strings.Split(git("ls-files", "-z", "--others", "--ignored", "--exclude-standard"), "\x00")
		ignore := (*Ignore)(nil).Within("", rules)
		for _, name := range files {
			got := ignore.Match(name, false)
			for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
				got = got || ignore.Match(dir, true)
			}
			if got != slices.Contains(want, name) {
				t.Errorf("rules %q ignore %q: %v, and git says otherwise", rules, name, got)
			}
		}
	}
}

func TestSet(t *testing.T) {
	set := NewSet([]string{".env.*", "Secrets/**", "**/.config/gcloud", "./top", "*.{pem,key}", "café/"})
	for rel, want := range map[string]bool{
		"a/.ENV.local": true, ".env": false, "secrets": true, "secrets/a/b": true, "a/secrets/b": false, ".config/gcloud/x": true,
		"a/.config/gcloud": true, "top": true, "a/top": false, "a/b.KEY": true, "b.keys": false, "CAFE\u0301/x": true, "\u017fecrets": true,
	} {
		if set.Covers(Fold(rel)) != want {
			t.Errorf("%q: want %v", rel, want)
		}
	}
}
