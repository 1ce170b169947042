package tui

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/command"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/editor"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/transcript"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/runner"
)

const (
	// frameTime spaces out redraws, however fast events come.
	frameTime = 25 * time.Millisecond
	// tickTime is how long the spinner shows each of its frames.
	tickTime = 120 * time.Millisecond

	maxEditorRows = 10
)

// screen is the session on a capable terminal. Only Bubble Tea's goroutine touches it: others send it an update.
type screen struct {
	conversation *conversation
	out          *transcript.Transcript
	style        termtext.Style
	program      *tea.Program
	// life ends when the user leaves, and work is waited for after that.
	life context.Context
	work sync.WaitGroup

	width, height int
	editor        *editor.Editor
	typing        typing
	question      *question
	// hint stands in for the status line until the next key.
	hint string

	// session is nil until it is open, and ready says that its container has answered.
	session *runner.Session
	ready   bool
	turn    *turn
	queue   []command.Entry
	changes changes

	// printing says that rows are on their way to the scrollback, and ticking that the spinner's timer is running.
	printing, ticking bool
	// leaving says that the program is ending, and failure why, unless the user chose to.
	leaving bool
	failure error
	view    tea.View
}

// update is a message that is run on the screen's goroutine.
type update func() tea.Cmd

func runScreen(ctx context.Context, opts Options, v *conversation) error {
	life, end := context.WithCancel(ctx)
	s := &screen{conversation: v, out: v.out, style: v.out.Style(), life: life}
	s.editor = editor.New(s.style, "Ask anything, @path, !command or /help")
	s.editor.Completer = &editor.Completer{Folder: v.folder}
	s.editor.Remember(editor.History(v.folder)...)
	s.program = tea.NewProgram(s, tea.WithInput(opts.Stdin), tea.WithOutput(opts.Stdout), tea.WithoutSignalHandler())
	context.AfterFunc(life, func() { s.send(func() tea.Cmd { return s.leave(nil) }) })

	_, err := s.program.Run()
	if err != nil {
		err = fmt.Errorf("use the terminal: %w", err)
	}
	end()
	v.out.Close()
	s.work.Wait()
	return cmp.Or(ctx.Err(), s.failure, err)
}

func (s *screen) send(u update) { s.program.Send(u) }

func after(d time.Duration, u update) tea.Cmd {
	return tea.Tick(d, func(time.Time) tea.Msg { return u })
}

// Init implements tea.Model.
func (s *screen) Init() tea.Cmd {
	s.open()
	return s.watch
}

// watch waits for the transcript to change.
func (s *screen) watch() tea.Msg {
	select {
	case <-s.out.Changed():
	case <-s.life.Done():
		return nil
	}
	// Any update redraws. This one then lets a frame pass before it watches again.
	return update(func() tea.Cmd { return tea.Tick(frameTime, func(time.Time) tea.Msg { return s.watch() }) })
}

// Update implements tea.Model.
func (s *screen) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if s.leaving {
		return s, nil
	}
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case update:
		cmd = msg()
	case tea.WindowSizeMsg:
		s.width, s.height = msg.Width, msg.Height
		s.out.Resize(s.width)
		s.editor.Resize(s.width-1, min(s.room()-promptRows, maxEditorRows))
		s.placeQuestion()
	case tea.PasteMsg:
		s.paste(msg.Content)
	case tea.KeyPressMsg:
		if msg.Text != "" && !s.answers(msg) {
			return s, s.typed(msg.Text)
		}
		cmd = s.key(msg)
	default:
		return s, nil
	}
	if s.leaving || s.width == 0 {
		return s, cmd
	}
	s.next()
	s.view = s.draw()
	return s, tea.Batch(cmd, s.print(), s.arm(), s.tick())
}

// View implements tea.Model.
func (s *screen) View() tea.View { return s.view }

// room is the most rows that are redrawn. The others are needed to print: Bubble Tea scrolls by as many rows as it
// prints before it inserts them, so they have to fit on the screen together with the view.
func (s *screen) room() int {
	forPrinting := max(s.height/6, 1)
	return max(s.height-forPrinting, 1)
}

// print sends the next finished rows to the scrollback, a batch at a time so that they keep their order.
func (s *screen) print() tea.Cmd {
	if s.printing {
		return nil
	}
	rows := s.out.Take(max(s.height-s.room(), 1), s.width)
	if len(rows) == 0 {
		return nil
	}
	s.printing = true
	text := cmp.Or(strings.Join(rows, "\n"), " ") // An empty string would print nothing.
	printed := update(func() tea.Cmd {
		s.printing = false
		return nil
	})
	return tea.Sequence(tea.Println(text), func() tea.Msg { return printed })
}

// tick keeps the spinner turning while something is under way.
func (s *screen) tick() tea.Cmd {
	if s.ticking || !s.busy() || s.question != nil {
		return nil
	}
	s.ticking = true
	return after(tickTime, func() tea.Cmd {
		s.ticking = false
		return nil
	})
}

// leave takes the view off the screen and ends the program.
func (s *screen) leave(failure error) tea.Cmd {
	s.leaving = true
	s.failure = failure
	s.view = tea.NewView("")
	return tea.Quit
}
