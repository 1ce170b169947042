package link

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"

	"github.com/sandbox/sandbox/tools"
)

type operation func(context.Context, *Link) error

func only[T any](_ T, err error) error { return err }

func read(ctx context.Context, l *Link) error {
	return only(l.Call(ctx, "id", tools.ReadFile{Path: "a"}))
}
func shell(ctx context.Context, l *Link) error {
	return only(l.Call(ctx, "id", tools.RunShellCommand{Command: "true"}))
}
func plan(ctx context.Context, l *Link) error { return only(l.Plan(ctx, tools.WriteFile{Path: "a"})) }
func commit(ctx context.Context, l *Link) error {
	return only(l.Commit(ctx, tools.WriteFile{Path: "a"}, "hash"))
}
func contextFiles(ctx context.Context, l *Link) error {
	return only(l.Context(ctx, wire.ContextQuery{}))
}
func exec(ctx context.Context, l *Link) error {
	return only(l.Exec(ctx, wire.Command{Argv: []string{"true"}}))
}
func dial(ctx context.Context, l *Link) error    { return only(l.Dial(ctx, 80)) }
func killAll(ctx context.Context, l *Link) error { return l.KillAll(ctx) }

func operations() map[string]operation {
	return map[string]operation{"read": read, "shell": shell, "plan": plan, "commit": commit, "context": contextFiles, "exec": exec, "dial": dial}
}

func TestHonestAnswersAreTaken(t *testing.T) {
	// These operations go on after their first reply.
	lastFrames := map[string]wire.Frames{"context": frame(wire.KindEnd, ""), "exec": frame(wire.KindExit, `{"status":3}`)}
	for name, op := range operations() {
		l := newLiar(t, longTimeouts(), Handlers{}, says(reply("{}"), lastFrames[name]))
		if err := op(t.Context(), l.Link); err != nil || l.Err() != nil {
			t.Errorf("%s: %v, %v", name, err, l.Err())
		}
	}
}

func TestMalformedAnswersEndTheLink(t *testing.T) {
	for lie, frames := range map[string]wire.Frames{
		"nothing":         nil,
		"half a header":   reply("{}")[:3],
		"half a payload":  reply("{}")[:6],
		"4 GB announced":  {byte(wire.KindReply), 0xff, 0xff, 0xff, 0xff},
		"an unknown kind": frame(99, "{}"),
		"a request":       frame(wire.KindRequest, `{"op":"exec"}`),
		"a job's output":  frame(wire.KindJobStdout, "\x00\x00\x00\x01x").Add(wire.KindReply, []byte("{}")),
		"no JSON":         reply("<html>"),
		"the wrong JSON":  reply("[1]"),
		"deep JSON":       reply(`{"x":` + strings.Repeat("[", 100_000)),
		"a huge chunk":    frame(wire.KindStdout, strings.Repeat("x", wire.MaxChunk+1)).Add(wire.KindReply, []byte("{}")),
	} {
		for name, op := range operations() {
			t.Run(lie+"/"+name, func(t *testing.T) {
				l := newLiar(t, longTimeouts(), Handlers{}, says(frames))
				wantLost(t, l, op(t.Context(), l.Link))
				wantLost(t, l, read(t.Context(), l.Link))
			})
		}
	}
}

func TestAnswersPastTheirBoundsEndTheLink(t *testing.T) {
	megabyte := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct {
		op     operation
		answer func(*wire.Stream)
	}{
		"endless tiny media":     {read, repeats(frame(wire.KindMedia, "a\x00"))},
		"endless large media":    {read, repeats(frame(wire.KindMedia, "a\x00"+megabyte))},
		"endless tiny context":   {contextFiles, repeats(reply("{}"))},
		"endless large context":  {contextFiles, repeats(reply(`{"text":"` + megabyte + `"}`))},
		"output from a read":     {read, says(frame(wire.KindStdout, "x"), reply("{}"))},
		"an impossible status":   {exec, says(reply("{}"), frame(wire.KindExit, `{"status":256}`))},
		"a status that is minus": {exec, says(reply("{}"), frame(wire.KindExit, `{"status":-1}`))},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLiar(t, longTimeouts(), Handlers{}, c.answer)
			wantLost(t, l, c.op(t.Context(), l.Link))
		})
	}
}

func TestAnOverlongResultIsCut(t *testing.T) {
	l := newLiar(t, longTimeouts(), Handlers{}, says(reply(`{"output":"x`+strings.Repeat("é", maxText)+`"}`)))
	result, err := l.Call(t.Context(), "id", tools.ReadFile{Path: "a"})
	if err != nil || len(result.Output) > maxText+100 || !utf8.ValidString(result.Output) {
		t.Errorf("%d bytes, %v", len(result.Output), err)
	}
}

func TestAGuestThatNeverAnswersIsGivenUp(t *testing.T) {
	ops := operations()
	ops["kill all"] = killAll
	for name, op := range ops {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLiar(t, shortTimeouts(), Handlers{}, nil)
			wantLost(t, l, op(t.Context(), l.Link))
		})
	}
}

func TestTheCallerCanGiveUpOnASilentGuest(t *testing.T) {
	for name, op := range operations() {
		ctx, cancel := context.WithCancel(t.Context())
		p := longTimeouts()
		if name == "shell" { // which waits for the output so far
			p.grace = shortTimeouts().grace
		}
		l := newLiar(t, p, Handlers{}, func(*wire.Stream) { cancel() })
		if err := op(ctx, l.Link); !errors.Is(err, context.Canceled) || (l.Err() != nil) != (name == "shell") {
			t.Errorf("%s: %v, and the link has %v", name, err, l.Err())
		}
	}
}

func TestEndlessOutputEndsWithTheTimeout(t *testing.T) {
	l := newLiar(t, shortTimeouts(), Handlers{Sink: func(event.Event) {}}, repeats(frame(wire.KindStdout, "y\n")))
	wantLost(t, l, shell(t.Context(), l.Link))
}

func TestASlowSinkIsNotTheGuestsFault(t *testing.T) {
	p := timeouts{answer: time.Hour, stall: time.Hour, grace: time.Second}
	ctx, cancel := context.WithCancel(t.Context())
	sink := func(event.Event) {
		cancel()
		time.Sleep(p.grace * 3 / 2)
	}
	l := newLiar(t, p, Handlers{Sink: sink}, says(frame(wire.KindStdout, "x").Add(wire.KindReply, []byte("{}"))))
	if err := shell(ctx, l.Link); err != nil || l.Err() != nil {
		t.Errorf("%v, and the link has %v", err, l.Err())
	}
}

func TestOutputWaitsForTheSinkAndIsNotKept(t *testing.T) {
	const chunks = 2000 // 128 MB
	var before, peak int64
	var seen int
	var once sync.Once
	sink := func(event.Event) {
		once.Do(func() { time.Sleep(100 * time.Millisecond) }) // time for the guest to run ahead, if it could
		seen++
		if seen%500 == 1 {
			peak = max(peak, heapInUse())
		}
	}
	chunk := frame(wire.KindStdout, strings.Repeat("x", wire.MaxChunk))
	l := newLiar(t, longTimeouts(), Handlers{Sink: sink}, func(s *wire.Stream) {
		for range chunks {
			_ = s.Send(chunk)
		}
		says(reply("{}"))(s)
	})
	before = heapInUse()
	if err := shell(t.Context(), l.Link); err != nil || seen != chunks {
		t.Fatalf("%d events, %v", seen, err)
	}
	if grown := peak - before; grown > 8<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add([]byte(frame(wire.KindStdout, "\xff").Add(wire.KindReply, []byte(`{"output":"\ud800","exit_code":1}`))))
	f.Add([]byte(frame(wire.KindMedia, "image/png\x00data").Add(wire.KindReply, []byte("null"))))
	f.Add([]byte(reply(`{"pid":-1}`).Add(wire.KindExit, []byte(`{"status":1e99}`))))
	f.Fuzz(func(t *testing.T, answer []byte) {
		for name, op := range operations() {
			l := newLiar(t, longTimeouts(), Handlers{}, says(answer))
			if err := op(t.Context(), l.Link); err != nil && !errors.Is(err, ErrLost) && name != "dial" {
				t.Errorf("%s: %v", name, err)
			}
			for _, e := range l.events {
				if e.Output == nil || e.Output.ToolID != "id" || !utf8.ValidString(e.Output.Text) {
					t.Errorf("%s made the event %+v", name, e)
				}
			}
		}
	})
}
