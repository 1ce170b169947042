//go:build linux

package files

import (
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

// picture is a real image, in the format that encode writes.
func picture(t *testing.T, encode func(io.Writer, image.Image) error) string {
	var b strings.Builder
	must.Succeed(t, encode(&b, image.NewGray(image.Rect(0, 0, 64, 64))))
	return b.String()
}

func TestReadText(t *testing.T) {
	for data, want := range map[string]string{
		"a\r\nb":                    "a\r\nb",
		"\xef\xbb\xbfcafé\n":        "café\n",
		"\xff\xfec\x00\xe9\x00":     "cé",
		"\xfe\xff\x00c\x00\xe9":     "cé",
		"":                          "[a b, é:.png is empty.]",
		"not an image, as it turns": "not an image, as it turns",
	} {
		w := workspace(t, map[string]string{"a b, é:.png": data})
		exactly(t, w, tools.ReadFile{Path: "a b, é:.png"}, want)
		exactly(t, w, tools.ReadFile{Path: w.workspace + "/a b, é:.png"}, want)
	}
}

func TestReadRangesAndAnnotations(t *testing.T) {
	w := workspace(t, map[string]string{"f": "one\r\ntwo\r\nthree\r\nfour", "d/g": "", "loop": "-> loop"})
	exactly(t, w, tools.ReadFile{Path: "f", StartLine: 2, EndLine: 3}, "two\r\nthree\r\n")
	exactly(t, w, tools.ReadFile{Path: "f", StartLine: 4, EndLine: 9}, "four")
	exactly(t, w, tools.ReadFile{Path: "f", StartLine: 2, Annotate: []string{"ee\nfo", "five"}},
		"     2 | two\n>    3 | three\n>    4 | four\n[Not found in these lines: \"five\".]")
	fails(t, w, tools.ReadFile{Path: "f", StartLine: 5}, "has only 4 lines")
	fails(t, w, tools.ReadFile{Path: "f", StartLine: 3, EndLine: 2}, "comes before")
	fails(t, w, tools.ReadFile{Path: "d"}, "is a folder")
	fails(t, w, tools.ReadFile{Path: "nope"}, "does not exist")
	fails(t, w, tools.ReadFile{Path: "f/x"}, "not a folder")
	fails(t, w, tools.ReadFile{Path: "loop"}, "loop of symlinks")
	fails(t, w, tools.ReadFile{Path: "a\x00b"}, "not a valid path")
}

func TestFollowingTheNotesReadsAllOfALargeFile(t *testing.T) {
	var whole, got strings.Builder
	for i := range 60_000 {
		fmt.Fprintf(&whole, "línea %d\n", i)
	}
	w := workspace(t, map[string]string{"f": whole.String()})
	note := regexp.MustCompile(`\n\[These are lines .* start_line (\d+)\.\]$`)
	for start := 1; ; {
		part := output(t, w, tools.ReadFile{Path: "f", StartLine: start})
		m := note.FindStringSubmatch(part)
		if m == nil {
			got.WriteString(part)
			break
		}
		got.WriteString(strings.TrimSuffix(part, m[0]))
		start, _ = strconv.Atoi(m[1])
	}
	if got.String() != whole.String() {
		t.Errorf("got %d bytes of %d", got.Len(), whole.Len())
	}
	output(t, w, tools.ReadFile{Path: "f", Annotate: []string{"a"}}, "read on with start_line")
}

func TestReadMediaAndBinaries(t *testing.T) {
	drawing := picture(t, png.Encode)
	photo := picture(t, func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) })
	const thumbnail = "\xff\xe1\x00\x08\xff\xda\x00\x00\xff\xd9"
	w := workspace(t, map[string]string{
		"image/png": drawing, "image/jpeg": photo[:2] + thumbnail + photo[2:], "application/pdf": "%PDF-1.4\ntrailer\n%%EOF\n",
		"image/webp": "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00",
		"gif":        "GIF89a\x00", "huge": drawing, "big/1": drawing, "big/2": drawing, "flipped": drawing[:20] + "!" + drawing[21:],
	})
	for _, kind := range []string{"image/png", "image/jpeg", "image/webp", "application/pdf"} {
		if r := run(t, w, tools.ReadFile{Path: kind}); len(r.Media) != 1 || r.Media[0].MIMEType != kind || string(r.Media[0].Data) != content(t, w, kind) {
			t.Errorf("%s: %+v", kind, r)
		}
		for size := len(content(t, w, kind)) - 2; size >= 12; size-- {
			must.Succeed(t, os.Truncate(w.workspace+"/"+kind, int64(size)))
			fails(t, w, tools.ReadFile{Path: kind}, "cut off or damaged")
		}
	}
	fails(t, w, tools.ReadFile{Path: "flipped"}, "cut off or damaged")
	output(t, w, tools.ReadFile{Path: "gif"}, "is a binary file of 7 bytes")
	must.Succeed(t, os.Truncate(w.workspace+"/huge", maxMediaFile+1))
	fails(t, w, tools.ReadFile{Path: "huge"}, "at most 7 MB")
	must.Succeed(t, os.Truncate(w.workspace+"/big/1", maxMediaFile))
	must.Succeed(t, os.Truncate(w.workspace+"/big/2", maxMediaFile))
	if r := run(t, w, tools.ReadManyFiles{Paths: []string{"big"}}); len(r.Media) != 1 || !strings.Contains(r.Output, "big/2 (7 MB) does not fit") {
		t.Errorf("%d attachments: %s%s", len(r.Media), r.Output, r.Error)
	}
}

func TestEndlessAndHugeFilesGetBoundedAnswers(t *testing.T) {
	w := workspace(t, map[string]string{
		"zero": "-> /dev/zero", "log": strings.Repeat("entry\n", 100_000), "line": strings.Repeat("é", 12<<20) + "needle\nnext\n",
	})
	must.Succeed(t, os.Truncate(w.workspace+"/log", 5e9)) // the rest is a hole
	must.Succeed(t, unix.Mkfifo(w.workspace+"/fifo", 0o644))
	must.Succeed(t, unix.Mkfifo(w.workspace+"/.gitignore", 0o644))
	must.Succeed(t, unix.Mkfifo(w.workspace+"/GEMINI.md", 0o644))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)

	for name, want := range map[string]string{"fifo": "named pipe", "zero": "device"} {
		for _, args := range everyTool(name) {
			fails(t, w, args, want)
		}
	}
	output(t, w, tools.ReadFile{Path: "log"}, "log is 5 GB", "read on with start_line")
	output(t, w, tools.ReadFile{Path: "line"}, "éé\n\n[This is the first 256 kB of line 1")
	exactly(t, w, tools.ReadFile{Path: "line", StartLine: 2}, "next\n")
	output(t, w, tools.GrepSearch{Pattern: "needle", Include: "line", Context: 1}, "line:1:[...]éé", "éneedle\nline-2-next\n")
	output(t, w, tools.GrepSearch{Pattern: "entry", Path: "log"}, "first 500 matches")
	fails(t, w, tools.ReadManyFiles{Paths: []string{"."}}, "log (5 GB) does not fit")
	fails(t, w, tools.Replace{Path: "log", OldString: "a"}, "up to 4 MB")
	fails(t, w, tools.Replace{Path: "line", OldString: "a"}, "up to 4 MB")
	output(t, w, tools.ListDirectory{Path: "."}, "fifo (named pipe)", "zero -> /dev/zero")
	if found := w.Context(usualNames()); len(found) != 1 || found[0].Text != "" || found[0].Problem == "" {
		t.Errorf("context from a FIFO: %v", found)
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 20<<20 {
		t.Errorf("allocated %d bytes, as if a whole file had been read", allocated)
	}
}

// everyTool returns a call of each tool that takes the path of a file.
func everyTool(name string) []tools.Args {
	return []tools.Args{
		tools.ReadFile{Path: name}, tools.ReadManyFiles{Paths: []string{name}}, tools.GrepSearch{Pattern: ".", Path: name},
		tools.Replace{Path: name, OldString: "canary", NewString: "x"}, tools.WriteFile{Path: name},
	}
}

func TestOwnProcessIsOutOfReach(t *testing.T) {
	own, err := os.CreateTemp(t.TempDir(), "")
	must.Succeed(t, err)
	defer own.Close()
	_, err = own.WriteString("canary")
	must.Succeed(t, err)
	fd := strconv.Itoa(int(own.Fd()))
	w := workspace(t, map[string]string{"direct": "-> " + own.Name(), "fd": "-> /proc/self/fd/" + fd, "self": "-> /proc/self", "again": "-> fd"})

	exactly(t, w, tools.ReadFile{Path: "direct"}, "canary")
	if got := content(t, w, "again"); got != "canary" {
		t.Fatalf("an unguarded read gives %q", got)
	}
	for _, name := range []string{"fd", "again", "self/environ", "self/mem", "/dev/fd/" + fd, "/dev/../proc/thread-self/fd/" + fd, "nope/../fd"} {
		for _, args := range everyTool(name) {
			fails(t, w, args, "leads into /proc")
		}
	}
	fails(t, w, tools.Glob{Pattern: "self/fd/*"}, "leads into /proc")
	output(t, w, tools.GrepSearch{Pattern: "canary"}, "No line matches")
	// As if a folder had become a symlink after the path was resolved.
	if _, _, err := w.open(w.workspace+"/self/environ", os.O_RDONLY); err == nil || !strings.Contains(err.Error(), "leads into /proc") {
		t.Errorf("opened a file of /proc: %v", err)
	}
}

func TestHiddenPathsAreExplained(t *testing.T) {
	files := map[string]string{".env": "canary", ".aws/key": "canary", "link": "-> .env", "open": "canary"}
	exactly(t, workspace(t, files), tools.ReadFile{Path: "link"}, "canary")
	w := workspace(t, files, ".env", ".aws", ".netrc")
	for _, name := range []string{".env", ".aws/key", ".aws/new", ".netrc", "link"} {
		for _, args := range everyTool(name) {
			fails(t, w, args, "hidden by the sandbox's profile")
		}
	}
	exactly(t, w, tools.GrepSearch{Pattern: "canary"}, "open:1:canary\n")
	exactly(t, w, tools.Glob{Pattern: "**"}, "link\nopen\n")
	output(t, w, tools.ListDirectory{Path: "."}, ".env (hidden", ".netrc (hidden")
}

func TestContext(t *testing.T) {
	outside := workspace(t, map[string]string{"private": "canary"}).workspace + "/private"
	for _, c := range []struct {
		gemini, agents string
		want           []wire.ContextFile
	}{
		{"\xef\xbb\xbfa\r\n", "b", []wire.ContextFile{{Path: "GEMINI.md", Text: "a\n"}, {Path: "AGENTS.md", Text: "b"}}},
		{"-> AGENTS.md", "b", []wire.ContextFile{{Path: "GEMINI.md", Text: "b"}}},
		{"-> " + outside, "\x00", []wire.ContextFile{
			{Path: "GEMINI.md", Problem: "it lies outside the workspace"}, {Path: "AGENTS.md", Problem: "it is not text"},
		}},
	} {
		if got := workspace(t, map[string]string{"GEMINI.md": c.gemini, "AGENTS.md": c.agents}).Context(usualNames()); !slices.Equal(got, c.want) {
			t.Errorf("%q and %q: got %q", c.gemini, c.agents, got)
		}
	}
	got := workspace(t, map[string]string{"AGENTS.md": strings.Repeat("x", 1<<20)}).Context(usualNames())
	if len(got) != 1 || len(got[0].Text) > maxContextFile+100 || !strings.Contains(got[0].Text, "read_file gives the rest") {
		t.Errorf("a large file gave %.100q", got)
	}
}
