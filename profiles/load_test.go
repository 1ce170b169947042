package profiles

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox/sandbox/internal/fault"
)

const full = `description: Node work
extends: standard
image: node:22
runtime: runsc
workspace:
  mode: review # a comment
  git: none
  hide: ["secrets/**", "/top", "keys/", .env.sample]
  show: [".env.test"]
  protect: ["deploy/**"]
network:
  mode: allowlist
  allow: &hosts ["API.example.com"]
  deny: []
credentials:
  - env: EXAMPLE_TOKEN
    hosts: *hosts
limits: {memory: 128MB, cpus: 1.5, pids: 64, disk: none, command_timeout: 90s}
approvals: {edit: allow, mcp: deny}
env: {pass: [LANG], set: {CI: 1, V: 1.10, NO: no}}
mounts: ["~/.nvm:ro", "data:/data:rw"]
`

func loadText(text string) (Profile, error) {
	const path = "/p/mine.yaml"
	return Loader{Read: func(name string) ([]byte, error) {
		if name != path {
			return nil, os.ErrNotExist
		}
		return []byte(text), nil
	}}.Load(path)
}

func TestBuiltIn(t *testing.T) {
	type row struct {
		Mode    WorkspaceMode
		Git     GitMode
		Hidden  bool
		Network Network
	}
	for name, want := range map[string]row{
		"readonly":  {ReadOnly, GitPrivate, true, Network{Mode: NetworkNone}},
		"untrusted": {Review, GitPrivate, true, Network{Mode: NetworkAsk}},
		"standard":  {Live, GitPrivate, true, Network{Mode: NetworkAsk, Allow: []string{"@packages"}}},
		"trusted":   {Live, GitShared, false, Network{Mode: NetworkPublic, Allow: []string{"@packages"}}},
	} {
		p, err := Load(name, "")
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, row{p.Workspace.Mode, p.Workspace.Git, slices.Contains(p.Workspace.Hide, ".env"), p.Network}); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if p.Name != name || p.Approvals != (Approvals{Ask, Ask, Ask}) || p.Limits.Memory == 0 || !slices.Contains(p.Workspace.Protect, ".sandbox") {
			t.Errorf("%s lacks what all four share: %+v", name, p)
		}
	}
}

func TestEveryKeyHoweverItIsSaved(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	want, _ := Load("standard", "")
	want.Name, want.Description, want.Image, want.Runtime = "mine", "Node work", "node:22", "runsc"
	w := &want.Workspace
	w.Mode, w.Git, w.Protect = Review, GitNone, append(w.Protect, "deploy/**")
	w.Hide = append(w.Hide, "secrets/**", "top/**", "keys", ".env.sample")
	w.Show = append(slices.DeleteFunc(w.Show, func(s string) bool { return s == ".env.sample" }), ".env.test")
	want.Network = Network{Mode: NetworkAllowlist, Allow: []string{"@packages", "api.example.com"}}
	want.Credentials = []Credential{{Env: "EXAMPLE_TOKEN", Hosts: []string{"api.example.com"}}}
	want.Limits = Limits{Memory: 128 << 20, CPUs: 1.5, PIDs: 64, CommandTimeout: 90 * time.Second}
	want.Approvals = Approvals{Allow, Ask, Deny}
	want.Env = Env{Pass: []string{"LANG"}, Set: map[string]string{"CI": "1", "V": "1.10", "NO": "no"}}
	want.Mounts = []Mount{{"/home/u/.nvm", "/home/u/.nvm", false}, {"/p/data", "/data", true}}

	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+full)))
	for name, text := range map[string]string{
		"clean": full, "mark": "\ufeff" + full, "CRLF": strings.ReplaceAll(full, "\n", "\r\n"), "UTF-16": string(wide),
		"Latin-1": "# caf\xe9\n" + full, "pasted": strings.Replace(full, ".env.sample]", ".env.sample\u00a0]", 1), "markers": "---\n" + full + "---\n",
	} {
		got, err := loadText(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func mistakes() map[string]string {
	return map[string]string{
		"netwrok: {mode: none}":                         `mine.yaml:1: unknown key "netwrok"; the nearest is "network"`,
		"image: x\nworkspace:\n  hdie: [a]":             `mine.yaml:3: workspace: unknown key "hdie"; the nearest is "hide"`,
		"workspace:\n  mode: reveiw":                    `mine.yaml:2: workspace.mode: unknown value "reveiw"; the nearest is "review"`,
		"workspace:\n  mode:":                           "mine.yaml:2: workspace.mode: the value is missing",
		"workspace: {hide: a}":                          "expected a list",
		"workspace: {hide: ['../a']}":                   "not a path within the workspace",
		"workspace: {hide: ['[a']}":                     "not a valid pattern",
		"workspace: {hide: ['!a']}":                     "under `show`",
		"workspace:\n  hide:\n    - !a b":               "put quotes",
		"workspace: {git: shared}":                      "would change the real repository",
		"image: a\nimage: b":                            `mine.yaml:2: "image" was set on line 1 already`,
		"image: a\n---\nimage: b":                       "a second document",
		"image: ./Dockerfile":                           ".sandbox/Dockerfile",
		"extends: standrad":                             `mine.yaml:1: extends: there is no profile "standrad"; did you mean "standard"?`,
		"extends: base":                                 `there is no profile "base"`,
		"extends: ./mine.yaml":                          "cycle: /p/mine.yaml -> /p/mine.yaml",
		"network:\n  allow:\n   - a\n   - https://b.c/": "mine.yaml:4: network.allow: host",
		"network:\n  allow: [@packages]":                "put quotes",
		"network: {mode: none, allow: [a.example]}":     "has no effect",
		"network:\n\tmode: none":                        "mine.yaml:2: found character",
		"credentials: [{env: A}]":                       "needs `env` and `hosts`",
		"credentials: [{env: A, hosts: ['@packages']}]": "hosts that you name",
		"limits: {memory: 512}":                         "write it as 4g",
		"limits: {memory: 1e30g}":                       "write it as 4g",
		"limits: {cpus: NaN}":                           "not a number of CPUs",
		"limits: {pids: -1}":                            "not a number of processes",
		"limits: {command_timeout: 10}":                 "write it as 90s",
		"env: {set: {A B: c}}":                          "not the name of a variable",
		"mounts: ['/a:rx']":                             "neither an absolute path",
		"# nothing":                                     "the profile is empty",
		"- a":                                           "key: value",
		"workspace: &a {hide: *a}":                      "expected a list",
		"#" + strings.Repeat(" ", 70_000):               "at most 64 KiB",
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range mistakes() {
		_, err := loadText(text)
		if kind, _ := fault.Describe(err); err == nil || kind != fault.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: %v (%s), want %q", text, err, kind, want)
		}
	}
}

func TestNamesAndFiles(t *testing.T) {
	own, repository := t.TempDir(), t.TempDir()
	t.Chdir(repository)
	write := func(dir, name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(own, "mine.yml", "extends: trusted\nworkspace: {mode: review}")
	for _, name := range []string{"mine", "mine.yaml", "theirs.yaml", "readonly", "readonly.yaml"} {
		write(repository, name, "extends: trusted")
	}
	if p, err := Load("mine", own); err != nil || p.Workspace.Mode != Review || p.Workspace.Git != GitPrivate {
		t.Errorf("mine: %+v, %v", p.Workspace, err)
	}
	if p, err := Load("readonly", ""); err != nil || p.Workspace.Mode != ReadOnly {
		t.Errorf("readonly: %+v, %v", p.Workspace, err)
	}
	if _, err := Load("theirs", ""); err == nil {
		t.Error("a name found a file in the current folder")
	}
	if p, err := Load("./readonly.yaml", own); err != nil || p.Workspace.Mode != Live || p.Name == "readonly" {
		t.Errorf("a file must load, and not under a built-in name: %q, %v", p.Name, err)
	}
	write(own, "standard.yaml", "extends: readonly")
	if _, err := Load("standard", own); err == nil {
		t.Error("a file with a built-in name was silently ignored")
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(full)
	for text := range mistakes() {
		f.Add(text[:min(len(text), 200)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := loadText(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "/p/mine.yaml:") {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		l := p.Limits
		if p.Image == "" || p.Workspace.Mode == "" || p.Network.Mode == "" || p.Approvals.Shell == "" ||
			min(l.Memory, l.Disk, l.PIDs, int64(l.CommandTimeout)) < 0 || !(l.CPUs >= 0) {
			t.Errorf("accepted %+v", p)
		}
	})
}

func TestOnlyWhatCanBeLiftedSuggestsNone(t *testing.T) {
	for text, suggests := range map[string]bool{
		"limits: {command_timeout: soon}":                             true,
		"limits: {memory: much}":                                      true,
		"services: {db: {image: x, ports: [1], start_timeout: none}}": false,
	} {
		_, err := loadText(text)
		if err == nil || strings.HasSuffix(err.Error(), ", or none") != suggests {
			t.Errorf("%s: %v", text, err)
		}
	}
}
