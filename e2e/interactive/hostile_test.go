package interactive

import (
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

func TestHostileTextStaysText(t *testing.T) {
	const trap, spelled = "\x1b]0;trap\x07\u202e", `\x1b]0;trap\x07\u202e`
	u, model := newUser(t,
		fakemodel.Say("raw "+trap+" entity &#27;]0;trap&#7;&#x202e; [link](x&#27;]0;trap&#7;)\n\n```\n"+trap+"\n```").And(fakemodel.Shell("echo 'a"+trap+"'")),
		fakemodel.Use(tools.WriteFile{Path: "new" + trap, NewContent: trap + "\n"}), fakemodel.Say("Finished."), fakemodel.Say("Read."))
	u.Write("odd"+trap, "odd content\n")
	u.Write(".env", "SECRET=1\n")
	u.Write(".env.example", "SECRET=\n")
	must.Succeed(t, syscall.Mkfifo(u.Path("pipe"), 0o600))
	s := open(u)
	s.Enter("go", "raw "+spelled, "entity "+spelled, `link (x\x1b]0;trap\x07)`, "┃ echo 'a"+spelled)
	s.Answer("Run this command?", "y")
	s.Expect("│ a"+spelled, "┃ +"+spelled)
	s.Answer("Create new", "y")
	s.Expect("Finished.", "1 pending")
	s.Enter("/diff", "+"+spelled)
	s.Enter("/logs", spelled)

	s.Type("@pipe/x @.en")
	s.Expect("▸ @.env.example")
	harness.Lacks(t, s.Since(), "@.env ")
	s.Type(ctrlU + "@od")
	s.Expect(`▸ @"odd\x1b]0;trap\a\u202e"`)
	s.Type("\t")
	s.Paste(trap)
	s.Type("\r")
	s.Expect("Read.")
	harness.Has(t, model.LastRequest().Last().Text(), "odd content", "\u202e")
	leave(t, s)
	s.Expect("--resume")
	harness.Lacks(t, s.Raw(), "\x1b]0;", "\u202e")
}

func TestAFloodNeitherGrowsMemoryNorBlocksKeys(t *testing.T) {
	u, _ := newUser(t)
	s := open(u)
	peak := func() float64 { return harness.PeakMiB(t, s.Cmd.Process.Pid) }
	s.Enter("!echo $((1+1))", "│ 2")
	before := peak()
	s.Enter("!yes 'a line of a long build' | head -c 40M; head -c 40M /dev/zero | tr '\\0' x; echo; yes $((6*7))", "│ 42 │ 42")
	s.Type("still typing")
	s.Expect("❯ still typing", "Running")
	s.Type(esc)
	s.Expect("more lines (Ctrl-O or /logs)", "The command was interrupted")
	if grown := peak() - before; grown > 35 {
		t.Errorf("80 MiB of output took %.0f MiB", grown)
	}
}
