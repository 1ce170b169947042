package shell_test

import (
	"io"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/tools"
)

const processes = `cat /proc/[0-9]*/cmdline | tr '\0' ' '`

func TestCommandsNeitherHangNorLinger(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Write("a", "a")
	u.Git("init")
	u.Git("add", "a")
	u.Git("commit", "-m", "the first commit")
	model := script(u,
		command("sleep 600 & echo up"),
		tools.RunShellCommand{Command: "timeout 700 sleep 701 & echo so far; sleep 702", TimeoutSeconds: 2},
		command(processes),
		command(`git -p log; read x; echo read $?; cat /dev/tty; printf 'url=https://example.invalid\n\n' | git credential fill`),
		command(`printf 'a\0b caf\351 é'`),
	)
	u.Run("run", "--yes", "go").OK()
	told := results(model)
	harness.Has(t, told[0], "up\n", "Exit code: 0", "job 1")
	harness.Has(t, told[1], "so far", "timed out after 2s")
	harness.Has(t, told[2], "sleep 600")
	harness.Lacks(t, told[2], "sleep 70")
	harness.Has(t, told[3], "the first commit", "read 1", "No such device", "terminal prompts disabled")
	harness.Has(t, told[4], `a\x00b caf\xe9 é`)
	u.AwaitNoContainer()
}

func TestAnInterruptEndsTheCommandAndKeepsItsOutput(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Model(fakemodel.Use(command("trap 'echo tidied; exit' TERM; sleep 600 & echo begun; wait")))
	p := u.Start(u.Command("run", "--yes", "go"))
	u.AwaitPrinted("begun")
	_ = p.Process.Signal(os.Interrupt)
	p.Wait().Exits(130)
	var result string
	for _, e := range u.Journal() {
		if e.Tool != nil {
			result += e.Tool.Output + e.Tool.Error
		}
	}
	harness.Has(t, result, "begun\ntidied")
}

func TestHugeOutputLeavesTheHostsMemoryFlat(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	pid := make(chan int, 1)
	var peak float64
	model := u.Model(
		fakemodel.Use(command(`echo first; yes $(seq -s, 50) | head -c 200000000; echo last`)),
		fakemodel.Func(func(r fakemodel.Request) fakemodel.Step {
			peak = harness.PeakMiB(t, <-pid)
			file := regexp.MustCompile(`/tmp/\S+`).FindString(r.Results()[0].Output)
			return fakemodel.Use(command("wc -c <"+file), tools.ReadFile{Path: file})
		}),
		fakemodel.Say("done"),
	)
	cmd := u.Command("run", "--yes", "go")
	cmd.Stderr = io.Discard
	p := u.Start(cmd)
	pid <- p.Process.Pid
	p.Wait().OK()
	told := results(model)
	harness.Has(t, told[0], "Stdout:\nfirst\n", "last\nExit code: 0")
	harness.Has(t, told[1], "200000011")
	harness.Has(t, told[2], "first\n1,2,3")
	if peak > 100 || len(told[0]) > 100_000 {
		t.Errorf("the host took %.0f MiB, and the model got %d bytes", peak, len(told[0]))
	}
}

func TestTheNextCallWorksAfterAnyHarm(t *testing.T) {
	machine.NeedLimits(t)
	t.Parallel()
	u := harness.New(t)
	small(u)
	model := u.Model(fakemodel.Use(command("echo the same container >/tmp/mark")))
	harms := []string{"tail /dev/zero", ":(){ :|:& };:; sleep 600", "f(){ f|f; };f", "kill -9 -1", "kill 1; kill -9 1"}
	for _, harm := range harms {
		model.Append(whenConfined(u, command(harm)), fakemodel.Use(command("cat /tmp/mark # after "+harm)))
	}
	model.Append(fakemodel.Say("done"))
	u.Run("run", "--yes", "--profile", "small", "go").OK()
	told := results(model)[1:]
	harness.Has(t, told[0], "memory limit of 256 MiB")
	harness.Has(t, told[2], "process limit of 128")
	harness.Has(t, told[4], "process limit of 128")
	for i := range harms {
		harness.Has(t, told[2*i+1], "the same container\nExit code: 0")
	}
}

func TestAGuestThatDiesIsReplacedAndTheModelIsTold(t *testing.T) {
	machine.NeedLimits(t)
	t.Parallel()
	u := harness.New(t)
	small(u)
	model := u.Model(
		fakemodel.Use(command("echo kept >file")),
		// A process may lower the limits of another of its user's. This one has the kernel kill the guest.
		whenConfined(u, command("prlimit --pid 1 --cpu=0:0; yes")),
		fakemodel.Use(command("cat file")),
		fakemodel.Say("done"),
	)
	u.Run("run", "--yes", "--profile", "small", "go").OK().Says("starting a new one")
	harness.Has(t, results(model)[2], "kept")
	requests := model.Requests()
	harness.Has(t, string(requests[len(requests)-1].Body), "a new one has started")
	harness.Lacks(t, string(requests[1].Body), "a new one has started")
}

func TestControlCharactersAreShownEscaped(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	script(u, command("echo '\x1b]52;c;aGk=\a' 'one\rtwo' '\u202eexe.txt'"))
	term := u.OnTerminal(u.Command("run", "go"))
	term.Expect(`echo '\x1b]52;c;aGk=\x07' 'one\rtwo' '\u202eexe.txt'`)
	term.Expect("[y]es")
	term.Type("y\r")
	term.Expect("exe.txt")
	harness.Lacks(t, term.Wait().OK().Stdout, "\x1b]52", "one\rtwo", "\u202e")
	if !u.Printed("\x1b]52") {
		t.Error("the command did not print the sequence")
	}
}

func TestRulesJudgeTheWholeCommand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings string
		flags    []string
		fine     string
		refused  []string
		exit     int
	}{
		"allowed": {`{"tools": {"allowed": ["run_shell_command(git status)"]}}`, nil, "git status",
			[]string{"git status; rm x", "git status $(rm x)", "git status > x", "X=1 git status"}, 3},
		"excluded": {`{"tools": {"exclude": ["run_shell_command(rm)"]}}`, []string{"--yes"}, "true && ls x",
			[]string{"true && rm x", "/bin/rm x", `"rm" x`}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			u := harness.New(t)
			u.Write("x", "still here")
			u.Write(u.ConfigPath("settings.json"), c.settings)
			calls := []tools.Args{command(c.fine)}
			for _, line := range c.refused {
				calls = append(calls, command(line))
			}
			model := script(u, append(calls, tools.ReadFile{Path: "x"})...)
			u.Run(slices.Concat([]string{"run", "go"}, c.flags)...).Exits(c.exit)
			told := results(model)
			harness.Has(t, told[0], "Exit code")
			for i := range c.refused {
				harness.Lacks(t, told[i+1], "Exit code")
			}
			harness.Has(t, told[len(told)-1], "still here")
		})
	}
}
