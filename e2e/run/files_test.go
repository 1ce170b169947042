package run_test

import (
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

func TestEditsKeepAFilesForm(t *testing.T) {
	u := newUser(t)
	u.Workspace = filepath.Join(u.Root, "my café, v1:2")
	edits := []struct{ name, before, old, new, after string }{
		{"crlf", "a\r\nb\r\nc\r\n", "a\nb", "x\ny", "x\r\ny\r\nc\r\n"},
		{"latin-1", "caf\xe9\nn=1\n", "n=1", "n=2", "caf\xe9\nn=2\n"},
		{"utf-8 mark", "\xef\xbb\xbfa\n", "a", "b", "\xef\xbb\xbfb\n"},
		{"utf-16", "\xff\xfea\x00\n\x00", "a", "é", "\xff\xfe\xe9\x00\n\x00"},
		{"cannot hold", "caf\xe9\n", "caf", "日本", "caf\xe9\n"},
		{"script", "#!/bin/sh\necho a", "echo a", "echo b", "#!/bin/sh\necho b"},
		{"dollars", "a\n", "a", "$1 $&", "$1 $&\n"},
		{"overlapping", "aaa\n", "aa", "b", "aaa\n"},
		{"dir, x:y/é f", "a\n", "a", "b", "b\n"},
	}
	var calls []tools.Args
	for _, e := range edits {
		u.Write(e.name, e.before)
		calls = append(calls, tools.Replace{Path: u.Path(e.name), OldString: e.old, NewString: e.new})
	}
	model := u.Model(fakemodel.Use(append(calls, tools.ReadFile{Path: "latin-1"})...), fakemodel.Say("done"))
	u.Run("run", "-y", "--profile", "standard", "task").OK()
	got := model.Results()
	for i, e := range edits {
		if after := u.Read(e.name); after != e.after || (got[i].Error != "") != (e.before == e.after) {
			t.Errorf("%s holds %q, want %q; the result is %+v", e.name, after, e.after, got[i])
		}
	}
	harness.Has(t, got[len(edits)].Output, "café")
	if info, err := os.Stat(u.Path("script")); err != nil || info.Mode().Perm() != 0o755 {
		t.Errorf("the script is %v, %v", info, err)
	}
}

func TestEndlessAndHugeFilesGetBoundedAnswers(t *testing.T) {
	u := newUser(t)
	model := u.Model(
		fakemodel.Shell("cd /tmp; mkfifo fifo; seq 500000 > log; truncate -s 5G log; head -c 24000000 /dev/zero | tr '\\0' x > line"),
		fakemodel.Use(tools.ReadFile{Path: "/tmp/fifo"}, tools.ReadFile{Path: "/dev/zero"}, tools.ReadFile{Path: "/tmp/log"},
			tools.ReadFile{Path: "/tmp/line"}, tools.ReadFile{Path: "/proc/1/fd/0"}),
		fakemodel.Say("done"))
	u.Run("run", "-y", "task").OK()
	for _, result := range model.Results()[1:] {
		if n := len(result.Output + result.Error); n == 0 || n > 300_000 {
			t.Errorf("an answer of %d bytes", n)
		}
	}
}

func TestImageReachesTheModelAsInlineData(t *testing.T) {
	u := newUser(t)
	var logo strings.Builder
	must.Succeed(t, png.Encode(&logo, image.NewGray(image.Rect(0, 0, 1, 1))))
	u.Write("logo.png", logo.String())
	model := u.Model(fakemodel.Use(tools.ReadFile{Path: "logo.png"}), fakemodel.Say("done"))
	u.Run("run", "task").OK()
	if media := model.Results()[0].Media; len(media) != 1 || media[0].MIMEType != "image/png" || string(media[0].Data) != logo.String() {
		t.Errorf("the model got %+v", media)
	}
}

func attachments(r fakemodel.Request) (n int) {
	for _, message := range r.History {
		for _, part := range message.Parts {
			if part.Result != nil {
				n += len(part.Result.Media)
			}
		}
	}
	return n
}

// pdf is whole as far as its first and last lines tell.
func pdf(size int) string { return "%PDF-1.4\n" + strings.Repeat("\x00", size) + "\n%%EOF\n" }

func TestAttachmentsAreBounded(t *testing.T) {
	u := newUser(t)
	u.Write("a.pdf", pdf(5_100_000))
	read := tools.ReadFile{Path: "a.pdf"}
	model := u.Model(fakemodel.Use(read, read), fakemodel.Use(read), fakemodel.Say("done"))
	u.Run("run", "task").OK()
	harness.Has(t, model.Results()[1].Error, "at most 10 MB")
	last := model.Requests()[2]
	if attachments(last) != 1 || len(last.Results()[0].Media) != 1 {
		t.Errorf("the last request has %d attachments, %d of them new", attachments(last), len(last.Results()[0].Media))
	}
}

func TestUnreadableAttachmentDoesNotEndTheSession(t *testing.T) {
	u := newUser(t)
	u.Write("a.pdf", pdf(10))
	refusal := fakemodel.Status(400, "Request contains an invalid argument.")
	model := u.Model(fakemodel.Use(tools.ReadFile{Path: "a.pdf"}), fakemodel.DailyQuota(), refusal, refusal,
		refusal, fakemodel.Shell("true"), fakemodel.Say("done"))
	u.Run("run", "task").Exits(1).Omits("trying again")
	u.Run("run", "--resume", "latest", "go on").Exits(1).Says("invalid argument")
	u.Run("run", "-y", "--resume", "latest", "go on").OK().Says("without the images")
	var counts []int
	for _, r := range model.Requests() {
		counts = append(counts, attachments(r))
	}
	if want := []int{0, 1, 1, 0, 1, 0, 0}; !slices.Equal(counts, want) {
		t.Errorf("the requests have %v attachments, want %v", counts, want)
	}
}
