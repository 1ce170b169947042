package notation

import (
	"os"
	"path/filepath"
	"testing"
)

func TestParseMount(t *testing.T) {
	base := t.TempDir()
	t.Setenv("HOME", "/home/u")
	for _, name := range []string{"a:b,c", "x:/y"} {
		if err := os.MkdirAll(filepath.Join(base, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for spec, want := range map[string]Mount{
		"/src":           {"/src", "/src", false},
		"/src:rw":        {"/src", "/src", true},
		"/src/:/dst/:ro": {"/src", "/dst", false},
		"~/.nvm":         {"/home/u/.nvm", "/home/u/.nvm", false},
		"é f:/d:rw":      {base + "/é f", "/d", true},
		"a:b,c":          {base + "/a:b,c", base + "/a:b,c", false},
		"a:b,c:/d:e:rw":  {base + "/a:b,c", "/d:e", true},
		"x:/y:/z":        {base + "/x:/y", "/z", false},
	} {
		if got, err := ParseMount(spec, base); err != nil || got != want {
			t.Errorf("%q: %+v, %v; want %+v", spec, got, err, want)
		}
	}
	for _, spec := range []string{"", ":ro", ":/d", "/s:", "/s:dst", "/s:/", "/s:/d:RW", "/s:/d:ro,z", "/s:/d:ro:rw", "/s:~/d"} {
		if got, err := ParseMount(spec, base); err == nil {
			t.Errorf("%q was read as %+v", spec, got)
		}
	}
}
