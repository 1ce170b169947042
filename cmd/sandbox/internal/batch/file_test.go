package batch

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/runner"
)

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const list = "# Two entries\n- name: a\n  task: |\n    café\n    😀\n\n- {name: 7, workspace: x/y, command: true}\n"
	const lines = `{"name": "a", "task": "caf\u00e9\n\ud83d\ude00", "check": null}` + "\n\n# a comment\n" +
		`{"name": 7, "workspace": "x\/y", "command": "true"}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lines)
	if err != nil {
		t.Fatal(err)
	}
	for form, text := range map[string]string{
		"YAML":            list,
		"YAML on Windows": "\ufeff" + strings.ReplaceAll(list, "\n", "\r\n"),
		"YAML documents":  "---\nname: a\ntask: \"café\\n😀\"\n---\nname: 7\nworkspace: x/y\ncommand: true\n---\n",
		"YAML merges":     "- {name: a, task: \"café\\n😀\"}\n- <<: {workspace: x/y}\n  name: 7\n  command: true\n",
		"YAML comments":   "- name: a #one\n  task: \"café\\n😀\" #two\n- name: 7\n  workspace: x/y\n  command: true # three\n",
		"JSON Lines":      lines,
		"with CRLF":       strings.ReplaceAll(lines, "\n", "\r\n") + "\r\n",
		"in UTF-16":       utf16,
		"a JSON array":    "[\n" + strings.Replace(lines, "}", "},", 1) + "\n]\n",
	} {
		entries, mistakes := parse([]byte(text))
		if len(mistakes) > 0 || len(entries) != 2 {
			t.Errorf("%s: %v, %v", form, entries, mistakes)
			continue
		}
		a, b := entries[0], entries[1]
		if a.name != "a" || a.task != "café\n😀" || a.check != "" || b.name != "7" || b.workspace != "x/y" || b.command != "true" {
			t.Errorf("%s: %+v", form, entries)
		}
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	const good, goodJSON = "- name: a\n  command: ls\n", `{"name": "a", "command": "ls"}` + "\n"
	for text, want := range map[string]string{
		"# nothing\n":                                       "f:1: the file has no entries",
		good + "- name: b\n  comand: ls\n":                  `f:4: unknown key "comand"; did you mean "command"?`,
		good + "- name: A\n  command: ls\n":                 `f:3: the name "A" is on line 1 already`,
		good + "- command: ls\n":                            "f:3: the entry has no name",
		good + "- name: b\n":                                "f:3: b has neither",
		good + "  task: x\n":                                "f:1: a has both",
		good + "  command: pwd\n":                           `f:3: mapping key "command" already defined`,
		good + "  profile:\n":                               "f:3: profile is empty",
		good + "  check: [npm, test]\n":                     "f:3: check takes text",
		good + "  check: ! grep TODO x\n":                   "f:3: put quotes around a value that starts with !",
		good + "- name: b\n  task: fix: it\n":               "f:4: mapping values are not allowed",
		good + "- name:\u00a0b\n  task: x\n":                "f:4: mapping values are not allowed in this context (line 3 has a no-break space",
		good + "- name: b\n  task: Fix issue #12 today\n":   `f:4: task ends before "#12 today"`,
		good + "  check: grep -c ' #x' f\n":                 `f:3: check ends before "#x' f"`,
		good + "- ls\n":                                     "f:3: an entry is a set of keys",
		goodJSON + `{"name": "b", "task": ""}`:              "f:2: task is empty",
		goodJSON + `{"name": "b\u001b", "task": "x"}`:       "f:2: the name",
		goodJSON + "\n" + `{"name": "b" "task": "x"}`:       "f:3: this is not valid JSON",
		goodJSON + `{"name": "b", "task": "x"` + "\n\n":     "f:2: this is not valid JSON",
		goodJSON + `{"name": "b", "task": "x"` + "\n{}\n":   "f:2: this is not valid JSON",
		goodJSON + "\n" + `name,task` + "\n":                "f:3: this is not valid JSON",
		goodJSON + "}\n":                                    "f:2: this is not valid JSON",
		goodJSON + `{"name": "b", "task": "x", "task": ""}`: "f:2: mapping key",
	} {
		_, mistakes := parse([]byte(text))
		if err := refuse("f", mistakes); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTheFlagsThatStandInForAnEntrysKeysCountInItsHash(t *testing.T) {
	const text = "- {name: bare, command: ls}\n- {name: full, command: ls, workspace: x, check: 'true'}\n"
	src := source{path: filepath.Join(t.TempDir(), "batch.yaml"), data: []byte(text)}
	changed := func(set func(*runner.Config)) (names string) {
		var flags runner.Config
		before, err := readEntries(src, flags)
		must.Succeed(t, err)
		set(&flags)
		after, err := readEntries(src, flags)
		must.Succeed(t, err)
		for i, e := range after {
			if e.hash != before[i].hash {
				names += e.name
			}
		}
		return names
	}
	for what, test := range map[string]struct {
		set  func(*runner.Config)
		want string
	}{
		"--check":                {func(flags *runner.Config) { flags.Check = "false" }, "bare"},
		"-C":                     {func(flags *runner.Config) { flags.Workspace = "other" }, "bare"},
		"-C with the same place": {func(flags *runner.Config) { flags.Workspace = "." }, ""},
		"another current folder": {func(*runner.Config) { t.Chdir(t.TempDir()) }, "bare"},
		"--model":                {func(flags *runner.Config) { flags.Model = "other" }, ""},
	} {
		if got := changed(test.set); got != test.want {
			t.Errorf("%s changed the hash of %q, want %q", what, got, test.want)
		}
	}
}
