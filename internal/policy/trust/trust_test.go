package trust

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

func expect(t *testing.T, s Store, want map[string]bool) {
	t.Helper()
	state, err := s.Read()
	must.Succeed(t, err)
	for folder, trusted := range want {
		if state.Trusts(folder) != trusted {
			t.Errorf("%s: trusted is not %v", folder, trusted)
		}
	}
}

func TestTheNearestEntryDecides(t *testing.T) {
	s := Store{t.TempDir()}
	must.Succeed(t, os.WriteFile(s.levelsPath(), []byte("\ufeff"+`{ // mine
		"/w/a/": "TRUST_FOLDER", "/w/a/vendor": "DO_NOT_TRUST", "/w/a/vendor/ours": "TRUST_FOLDER",
		"/p/one": "TRUST_PARENT", "/tie/x": "TRUST_PARENT", "/tie": "DO_NOT_TRUST",
	}`), 0o600))
	expect(t, s, map[string]bool{
		"/w/a": true, "/w/a/sub": true, "/w/ab": false, "/w": false, "/w/a/vendor/x": false, "/w/a/vendor/ours": true,
		"/p": true, "/p/two": true, "/tie/y": false,
	})
	must.Succeed(t, s.Revoke("/p/two"))
	must.Succeed(t, s.Revoke("/w/a"))
	must.Succeed(t, s.Grant("/w/a/vendor", nil))
	must.Succeed(t, s.Grant("/p/one", nil))
	expect(t, s, map[string]bool{"/p/two": false, "/p/three": true, "/w/a": false, "/w/a/vendor/x": true})
	if data, _ := os.ReadFile(s.levelsPath()); !strings.Contains(string(data), "// mine") {
		t.Errorf("the comment is gone: %s", data)
	}
}

func TestASymlinkDoesNotMoveTrust(t *testing.T) {
	s := Store{t.TempDir()}
	base, err := filepath.EvalSymlinks(t.TempDir())
	must.Succeed(t, err)
	must.Succeed(t, s.Grant(base+"/was-a-folder", nil))
	must.Succeed(t, os.Mkdir(base+"/other", 0o700))
	must.Succeed(t, os.Symlink("other", base+"/was-a-folder"))
	expect(t, s, map[string]bool{base + "/other": false})

	byHand := Store{t.TempDir()}
	must.Succeed(t, os.WriteFile(byHand.levelsPath(), []byte(`{"`+base+`/was-a-folder": "TRUST_FOLDER"}`), 0o600))
	expect(t, byHand, map[string]bool{base + "/other": true})
}

func TestFilesThatCannotBeUnderstoodAreRefusedAndKept(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"folders.json", `{"folders": [], "version": 2}`, "has format 2"},
		{"trustedFolders.json", `{"/a": "DONT_TRUST"}`, "is not valid"},
		{"trustedFolders.json", `{".": "TRUST_FOLDER"}`, "is not valid"},
	} {
		s := Store{t.TempDir()}
		must.Succeed(t, os.WriteFile(filepath.Join(s.Dir, c.name), []byte(c.text), 0o600))
		if err := s.Grant("/b", nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.text, err)
		}
		if data, _ := os.ReadFile(filepath.Join(s.Dir, c.name)); string(data) != c.text {
			t.Errorf("%s became %s", c.text, data)
		}
	}
}
