//go:build linux

package files

import (
	"context"
	"fmt"
	"image/png"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/tools"
)

func project(t *testing.T) *Tools {
	return workspace(t, map[string]string{
		".gitignore": "*.log\nout/\ngen/*\n", ".geminiignore": "notes.txt\n!kept.log\n", ".git/config": "needle",
		"main.go": "a\nneedle\nb\nc\nd\nneedle\nneedle\ne\n", "src/x.go": "needle\r\n", "src/deep/y.ts": "Needle", "src/z.log": "needle",
		"kept.log": "k", "notes.txt": "needle", "out/o.log": "needle", "gen/g": "needle", "src/blob": "needle\x00",
		"node_modules/m/i.js": "m", "app/[id]/page.tsx": "p", "link": "-> src",
	})
}

func TestGlob(t *testing.T) {
	w := project(t)
	exactly(t, w, tools.Glob{Pattern: "**/*.{go,ts,log,txt}"}, "kept.log\nmain.go\nsrc/deep/y.ts\nsrc/x.go\n")
	exactly(t, w, tools.Glob{Pattern: "*.go"}, "main.go\n")
	exactly(t, w, tools.Glob{Pattern: "./*/*.go"}, "src/x.go\n")
	exactly(t, w, tools.Glob{Pattern: w.workspace + "/src/*.*"}, "src/x.go\n")
	exactly(t, w, tools.Glob{Pattern: "*.*", Path: "link"}, "src/x.go\n")
	exactly(t, w, tools.Glob{Pattern: "*", Path: "out"}, "out/o.log\n")
	exactly(t, w, tools.Glob{Pattern: "gen/*"}, "gen/g\n")
	exactly(t, w, tools.Glob{Pattern: `app/\[id\]/*`}, "app/[id]/page.tsx\n")
	output(t, w, tools.Glob{Pattern: "*.ts"}, "No file matches", "**/*.ts")
	fails(t, w, tools.Glob{Pattern: "[a"}, "not a valid glob")
	fails(t, w, tools.Glob{Pattern: strings.Repeat("{,}", 40)}, "too large")
	fails(t, w, tools.Glob{Pattern: "*", Path: "main.go"}, "not a folder")
	put(t, w, "two\nlines", "")
	exactly(t, w, tools.Glob{Pattern: "two*"}, `"two\nlines"`+"\n")
}

func TestGrep(t *testing.T) {
	w := project(t)
	exactly(t, w, tools.GrepSearch{Pattern: "^needle$"}, "main.go:2:needle\nmain.go:6:needle\nmain.go:7:needle\nsrc/x.go:1:needle\n")
	exactly(t, w, tools.GrepSearch{Pattern: "(?i)needle", Include: "*.ts"}, "src/deep/y.ts:1:Needle\n")
	exactly(t, w, tools.GrepSearch{Pattern: "eedle", Path: "src", Include: "src/*.go"}, "src/x.go:1:needle\n")
	exactly(t, w, tools.GrepSearch{Pattern: "needle", Path: "notes.txt"}, "notes.txt:1:needle\n")
	exactly(t, w, tools.GrepSearch{Pattern: "needle", Context: 1},
		"main.go-1-a\nmain.go:2:needle\nmain.go-3-b\n--\nmain.go-5-d\nmain.go:6:needle\nmain.go:7:needle\nmain.go-8-e\n--\nsrc/x.go:1:needle\n")
	output(t, w, tools.GrepSearch{Pattern: "absent"}, "No line matches", "Ignore files excluded 4 paths")
	fails(t, w, tools.GrepSearch{Pattern: "f("}, "missing closing )")
	fails(t, w, tools.GrepSearch{Pattern: "x", Path: "src/blob"}, "binary")
	fails(t, w, tools.GrepSearch{Pattern: "x", Context: 51}, "at most 50")
	put(t, w, "latin", "caf\xe9")
	put(t, w, "wide", "\xff\xfec\x00a\x00f\x00\xe9\x00")
	output(t, w, tools.GrepSearch{Pattern: "^café"}, "latin:1:café\nwide:1:café\n[latin is not UTF-8")
}

func TestAStoppedSearchNeverPassesForAWholeOne(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if out, err := project(t).grep(ctx, tools.GrepSearch{Pattern: "needle"}); err != nil || !strings.Contains(out, "stopped before its end") {
		t.Errorf("%q, %v", out, err)
	}
}

func TestBoundedResultsAreTheFirstInOrder(t *testing.T) {
	w := workspace(t, nil)
	var names, matches []string
	for i := range 2*maxEntries + 100 {
		// The first folder has one file more than a listing shows, and the others a hundred at most.
		folder := 0
		if i > maxEntries {
			folder = i / 100
		}
		name := fmt.Sprintf("%02d/%04d", folder, i)
		put(t, w, name, "x")
		names = append(names, name+"\n")
		matches = append(matches, name+":1:x\n")
	}
	output(t, w, tools.Glob{Pattern: "**"}, strings.Join(names[:maxEntries], "")+"\n[These are the first 2000 of 4100 files")
	output(t, w, tools.GrepSearch{Pattern: "x"}, strings.Join(matches[:maxMatches], "")+"\n[These are the first 500 matches")
	output(t, w, tools.ListDirectory{Path: "00"}, "1999 (1 byte)\n\n[These are the first 2000 of 2001 entries")
	output(t, w, tools.ReadManyFiles{Paths: []string{"."}}, "--- 00/0099 ---\nx\n\n[Read 100 files", "4000 more files past max_files")
	put(t, w, "wordy", strings.Repeat("y\n"+strings.Repeat(strings.Repeat("z", 500)+"\n", 20), 100))
	output(t, w, tools.GrepSearch{Pattern: "y", Path: "wordy", Context: 50}, "and there are more")
}

func TestReadMany(t *testing.T) {
	w := project(t)
	exactly(t, w, tools.ReadManyFiles{Paths: []string{"app/[id]/page.tsx", "notes.txt", "app"}, Include: []string{"src/deep/*.ts"}},
		"--- app/[id]/page.tsx ---\np\n\n--- notes.txt ---\nneedle\n\n--- src/deep/y.ts ---\nNeedle\n\n")
	put(t, w, "logo.png", picture(t, png.Encode))
	r := run(t, w, tools.ReadManyFiles{Paths: []string{".", "gone"}, Exclude: []string{"*.go", "src/deep/", "app/**"}})
	for part, want := range map[string]bool{
		"--- kept.log": true, "logo.png is attached": true, "gone does not exist": true, "src/blob is binary": true,
		"node_modules is excluded by default": true, "4 ignored paths": true,
		"main.go": false, "y.ts": false, "page.tsx": false, "i.js": false, "--- .git/": false,
	} {
		if strings.Contains(r.Output, part) != want || len(r.Media) != 1 {
			t.Errorf("%q should be there: %t; %d attachments\n%s", part, want, len(r.Media), r.Output)
		}
	}
	output(t, w, tools.ReadManyFiles{Paths: []string{"**/*.{js,log}"}, UseDefaultExcludes: new(false)}, "--- node_modules/m/i.js", "--- out/o.log")
	output(t, w, tools.ReadManyFiles{Paths: []string{"**/*.go"}, MaxFiles: 1}, "--- main.go", "1 more file past max_files (1)")
	fails(t, w, tools.ReadManyFiles{Paths: []string{"*.rs"}}, "*.rs matches no file")
}
