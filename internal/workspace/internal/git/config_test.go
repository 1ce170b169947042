package git

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestGlobalFollowsIncludesAndReadsAsEditorsSave(t *testing.T) {
	home := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	t.Setenv("XDG_CONFIG_HOME", "")
	for name, text := range map[string]string{
		".gitconfig": "\ufeff# mine\r\n[User]\r\n\tName = Zoë \"\\\"Z;\\\"\" \\\r\nO ; comment\r\n[include] path = more\n" +
			"[includeIf \"gitdir:~/work/\"]\n\tpath = ~/work.inc\n",
		"more":     "[user]\nuseConfigOnly\nemail=home@example.com",
		"work.inc": "[user]\nemail = work@example.com\n[include]\npath = work.inc",
	} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for gitDir, email := range map[string]string{"/play/.git": "home@example.com", "/work/a/.git": "work@example.com"} {
		got := readUserConfig(home, home+gitDir).Only("user.name", "user.email")
		if want := (Config{{"user.name", `Zoë "Z;" O`}, {"user.email", email}}); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add("a\"\n[core]\n\tfsmonitor = x\\")
	f.Add("[a \"b\n=;[")
	f.Fuzz(func(t *testing.T, text string) {
		parseConfig(text)
		if got := parseConfig(Config{{"user.name", text}}.String()); len(got) != 1 {
			t.Errorf("a value became %q", got)
		}
	})
}

func FuzzIndex(f *testing.F) {
	f.Add(index{entries: []indexEntry{{head: make([]byte, 62), path: "a", extended: flagSkipWorktree}}}.encode())
	f.Add([]byte("DIRC\x00\x00\x00\x04\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		ix, err := parseIndex(data, false)
		if err != nil {
			return
		}
		again, err := parseIndex(ix.encode(), false)
		alike := func(a, b indexEntry) bool { return a.path == b.path && a.extended == b.extended }
		if err != nil || !slices.EqualFunc(ix.entries, again.entries, alike) {
			t.Errorf("the index changed on being written: %v", err)
		}
	})
}
