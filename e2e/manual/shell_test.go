package manual_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/vt"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

const (
	// prompt is the shell's, and no command prints it.
	prompt = "<ready>"
	// questionEnd ends each question that sandbox asks. In the manual, the answer follows it.
	questionEnd = "[n]o:"
	// shownHome stands for the reader's home folder.
	shownHome = "/home/you"
)

// reader is someone who follows a page in a shell on a terminal.
type reader struct {
	*harness.User
	terminal *harness.Terminal
}

// newReader starts the shell in a folder that has the checkout's examples, with sandbox on its PATH.
func newReader(u *harness.User) *reader {
	u.T.Helper()
	examples := os.DirFS(filepath.Join(harness.Checkout(), "examples"))
	must.Succeed(u.T, os.CopyFS(u.Path("examples"), examples))
	u.Write(filepath.Join(u.Home, ".gitconfig"), "[user]\nname = You\nemail = you@example.com\n")
	programs := filepath.Join(u.Root, "bin")
	must.Succeed(u.T, os.Mkdir(programs, 0o755))
	must.Succeed(u.T, os.Symlink(harness.Binary(), filepath.Join(programs, "sandbox")))
	u.Setenv("PATH="+programs+":"+os.Getenv("PATH"), "PS1="+prompt, "GIT_PAGER=cat")

	shell := exec.CommandContext(u.T.Context(), "sh", "-i")
	shell.Dir, shell.Env = u.Workspace, u.Env
	r := &reader{User: u, terminal: u.OnTerminal(shell)}
	u.T.Cleanup(func() { r.terminal.Wait() })
	r.terminal.Expect(prompt)
	return r
}

// follow types the commands of each console block, and saves each yaml block whose first line names a file.
func (r *reader) follow(name string, blocks []block) {
	r.T.Helper()
	typed := 0
	for _, b := range blocks {
		firstLine, _, _ := strings.Cut(b.text, "\n")
		if file, named := strings.CutPrefix(firstLine, "# ~/"); named && b.language == "yaml" {
			r.Write(filepath.Join(r.Home, file), b.text)
		}
		for _, s := range b.steps() {
			typed++
			if got := r.enter(s); !matches(s.output, got) {
				r.T.Errorf("%s shows:\n$ %s\n%s\nbut the terminal shows:\n%s", name, s.command, s.output, got)
			}
		}
	}
	if typed == 0 {
		r.T.Errorf("%s has no commands", name)
	}
}

var answer = regexp.MustCompile(regexp.QuoteMeta(questionEnd) + ` (.*)`)

// enter types a command and the answers that the page gives, and returns what the terminal then shows beneath it.
func (r *reader) enter(s step) string {
	r.T.Helper()
	before := len(r.terminal.Output())
	r.terminal.Type(s.command + "\r")
	answers := answer.FindAllStringSubmatch(s.output, -1)
	var printed string
	for answered := 0; ; answered++ {
		wait.Until(r.T, s.command+" ends or asks", func() bool {
			_, printed, _ = strings.Cut(r.terminal.Output()[before:], "\n")
			return strings.Contains(printed, prompt) || strings.Count(printed, questionEnd) > answered
		})
		if strings.Contains(printed, prompt) {
			break
		}
		if answered == len(answers) {
			r.T.Fatalf("%s asks what the page does not answer:\n%s", s.command, render(printed))
		}
		r.terminal.Type(answers[answered][1] + "\r")
	}
	printed, _, _ = strings.Cut(printed, prompt)
	return strings.ReplaceAll(render(printed), r.Home, shownHome)
}

// render returns the text that is left on a terminal which was sent output, with no line wrapped.
func render(output string) string {
	emulator := vt.NewEmulator(400, strings.Count(output, "\n")+1)
	defer emulator.Close()
	// A program may ask the terminal something, and the emulator waits until its reply is read.
	go func() { _, _ = io.Copy(io.Discard, emulator) }()
	_, _ = emulator.WriteString(output)
	return emulator.String()
}
