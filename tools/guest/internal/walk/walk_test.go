//go:build linux

package walk

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func write(t *testing.T, root, name, content string) {
	t.Helper()
	p := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(p), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(p, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func visited(t *testing.T, top, root string) []string {
	var mu sync.Mutex
	var found []string
	Run(t.Context(), Config{Top: top, Root: root, Skip: func(Entry) bool { return false }, Visitor: func() func(Entry) {
		return func(e Entry) {
			mu.Lock()
			defer mu.Unlock()
			found = append(found, e.Rel)
		}
	}})
	slices.Sort(found)
	return found
}

func TestIgnoresWhatGitIgnores(t *testing.T) {
	root := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = root, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + root}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	git("init", "-q")
	for _, dir := range []string{"", "a/", "a/b/", "a/b/a/", "b/", "b/c/a/", "c.o/"} {
		for _, name := range []string{"x.o", "y.c", "#h", "!n", "s ", "{p,q}", "p", "7", "]", "-", "é", "*", "ab"} {
			write(t, root, dir+name, "")
		}
	}
	patterns := []string{
		"*.o", "*.o/", "/x.o", "a", "a/", "/a", "a/b", "a/*", "a/**", "a/**/", "**/a", "**/b/*.c", "a/**/y.c", "b/**/a/p", "*/p", "*", "*/", "**", "/*",
		"#h", `\#h`, `\!n`, "s ", `s\ `, "p  ", "{p,q}", "?", "??", "[a-p]", "[!a-p]", "[^7]", "[]]", "[p-]", "[[:digit:]]", "[[:punct:]p]",
		"[[:nope:]]", "[p", `\*`, `p\`, "a**b", "***/p", "y.c\r", "", "/", "a//b", "*.[oc]", `[\]]`, "[z-a]", "b/c/",
	}
	random := rand.New(rand.NewPCG(3, 4))
	some := func() (content string) {
		for range random.IntN(4) {
			content += []string{"", "", "!"}[random.IntN(3)] + patterns[random.IntN(len(patterns))] + "\n"
		}
		return content
	}
	for i := range len(patterns) + 150 {
		top, nested, exclude := some(), some(), some()
		if i < len(patterns) {
			top, nested, exclude = "\ufeff"+patterns[i]+"\n", "", ""
		}
		write(t, root, ".gitignore", top)
		write(t, root, "a/.gitignore", nested)
		write(t, root, ".git/info/exclude", exclude)
		want := strings.FieldsFunc(git("ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
		slices.Sort(want)
		if got := visited(t, root, root); !slices.Equal(got, want) {
			t.Fatalf("top %q, a/ %q, exclude %q:\n got %q\nwant %q", top, nested, exclude, got, want)
		}
	}
}

func TestNestedRepositoryHasItsOwnRules(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{".gitignore": ".gitignore\n*.o", "lib/x.o": "", "lib/x.c": "", "sub/.git": "gitdir: x", "sub/x.o": ""} {
		write(t, root, name, content)
	}
	if got := visited(t, root, root); !slices.Equal(got, []string{"lib/x.c", "sub/x.o"}) {
		t.Errorf("got %q", got)
	}
}

func TestHostilePatternsEnd(t *testing.T) {
	root, name := t.TempDir(), strings.Repeat("a/", 60)+strings.Repeat("a", 200)
	write(t, root, name, "")
	write(t, root, ".gitignore", ".gitignore\n"+strings.Repeat("*a", 50)+"b*\n"+strings.Repeat("**/a/", 25)+"b\n")
	if got := visited(t, root, root); !slices.Equal(got, []string{name}) {
		t.Errorf("got %q", got)
	}
}

func TestStaysOutOfProc(t *testing.T) {
	if got := visited(t, "/", "/proc/self/fdinfo"); len(got) > 0 {
		t.Errorf("visited %q", got)
	}
}
