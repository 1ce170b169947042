package batch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	must.Succeed(t, os.WriteFile(path, []byte(text), 0o600))
}

// stored returns the name and the response of each line of a results file.
func stored(t *testing.T, path string) (summary string) {
	t.Helper()
	data, err := os.ReadFile(path)
	must.Succeed(t, err)
	lines, err := parseResults(path, data)
	must.Succeed(t, err)
	for _, line := range lines {
		summary += line.Name + "=" + line.Response + " "
	}
	return strings.TrimSpace(summary)
}

func answered(name, response string) result {
	res := result{Name: name}
	res.Response = response
	return res
}

func TestOnlyALastLineThatWasCutShortIsDroppedFromResults(t *testing.T) {
	const whole = `{"name":"a","exit_code":0}` + "\n"
	for what, text := range map[string]string{
		"a whole line":                  whole,
		"then one cut in its first key": whole + `{"na`,
		"then one cut later":            whole + `{"name":"b","exit_co`,
		"saved on Windows":              "\ufeff" + whole + "\r\n",
		"without its line break":        strings.TrimSpace(whole),
	} {
		if lines, err := parseResults("f", []byte(text)); err != nil || len(lines) != 1 {
			t.Errorf("%s: %v, %v", what, lines, err)
		}
	}
	for what, text := range map[string]string{
		"other text":                      "my notes",
		"a batch file":                    `{"name":"a","command":"ls"}` + "\n",
		"a cut line that is not the last": `{"name":"b",` + "\n" + whole,
	} {
		if _, err := parseResults("f", []byte(text)); err == nil {
			t.Errorf("%s passed for results", what)
		}
	}
}

func TestAnOldResultStaysUntilANewOneReplacesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results")
	write(t, path, `{"name":"a","exit_code":1,"response":"old"}`+"\r\n"+`{"name":"b","exit_code":1,"response":"old"}`+"\n"+`{"name":"c","ex`)
	out, err := openResults(path, nil)
	must.Succeed(t, err)
	defer out.close()
	for _, step := range []struct{ name, want string }{
		{"c", "a=old b=old c=new"},
		{"a", "b=old c=new a=new"},
		{"d", "b=old c=new a=new d=new"},
	} {
		must.Succeed(t, out.add(answered(step.name, "new")))
		if got := stored(t, path); got != step.want {
			t.Errorf("after %s: got %s, want %s", step.name, got, step.want)
		}
		if _, err := openResults(path, nil); err == nil || !strings.Contains(err.Error(), "another batch") {
			t.Errorf("after %s, a second batch got: %v", step.name, err)
		}
	}
}

func TestResultsOutlastWhatALiveEntryDoesToTheirFile(t *testing.T) {
	for what, damage := range map[string]func(path, other string) error{
		"deleted": func(path, _ string) error { return os.Remove(path) },
		"emptied": func(path, _ string) error { return os.Truncate(path, 0) },
		"linked":  func(path, other string) error { return errors.Join(os.Remove(path), os.Symlink(other, path)) },
	} {
		t.Run(what, func(t *testing.T) {
			folder := t.TempDir()
			path, other := filepath.Join(folder, "results"), filepath.Join(folder, "other")
			write(t, other, "")
			out, err := openResults(path, nil)
			must.Succeed(t, err)
			defer out.close()
			must.Succeed(t, out.add(answered("a", "1")))
			must.Succeed(t, damage(path, "other"))
			must.Succeed(t, out.add(answered("b", "2")))
			if got := stored(t, path); got != "a=1 b=2" || stored(t, other) != "" {
				t.Errorf("the results are %q, and the other file has %q", got, stored(t, other))
			}
		})
	}
}

func TestAResultsFileIsNotMadeThroughASymlink(t *testing.T) {
	folder := t.TempDir()
	link, target := filepath.Join(folder, "results"), filepath.Join(folder, "target")
	must.Succeed(t, os.Symlink("target", link))
	if _, err := openResults(link, nil); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Lstat(target); err == nil {
		t.Error("the link's target was made")
	}
}
