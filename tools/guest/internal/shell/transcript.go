package shell

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

// Output waits this long, or for this much, before it is sent. A quick command's travels with its result.
const (
	gatherTime = 20 * time.Millisecond
	gatherSize = 24 << 10
)

// Sender is a stream to the host. Send blocks while the host does not read.
type Sender interface{ Send(wire.Frames) error }

// transcript takes a command's two streams. It captures them for the model, and passes them on to the host in pieces
// that are neither tiny nor cut inside a character.
type transcript struct {
	mu       sync.Mutex
	captures [2]capture
	ignored  [2]bool

	to  Sender
	job int // zero in the foreground

	// frames wait to be sent. After them comes text, which is all from one stream.
	frames wire.Frames
	text   []byte
	stream int
	// partial has, for each stream, the start of a character whose rest has not come yet.
	partial [2][]byte
	timer   *time.Timer
}

func newTranscript(to Sender, files *spills, ignored [2]bool) *transcript {
	return &transcript{to: to, ignored: ignored, captures: [2]capture{{spills: files}, {spills: files}}}
}

func (t *transcript) write(stream int, data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ignored[stream] {
		t.captures[stream].write(data)
	}
	// A piece must fit in a frame together with what has been gathered.
	for piece := range slices.Chunk(data, wire.MaxChunk/2) {
		t.gather(stream, piece)
	}
}

func (t *transcript) gather(stream int, data []byte) {
	if stream != t.stream {
		t.endFrame()
		t.stream = stream
	}
	t.text = append(t.text, t.partial[stream]...)
	t.text = append(t.text, data...)
	complete := plain.WholeRunes(t.text)
	t.partial[stream] = append(t.partial[stream][:0], t.text[len(complete):]...)
	t.text = complete
	if len(t.frames)+len(t.text) >= gatherSize {
		t.send()
	} else if t.timer == nil {
		t.timer = time.AfterFunc(gatherTime, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.send()
		})
	}
}

// endFrame turns the gathered text into a frame.
func (t *transcript) endFrame() {
	switch {
	case len(t.text) == 0:
	case t.job == 0:
		t.frames = t.frames.Add(wire.KindStdout+wire.Kind(t.stream), t.text)
	default:
		t.frames = t.frames.Add(wire.KindJobStdout+wire.Kind(t.stream), binary.BigEndian.AppendUint32(nil, uint32(t.job)), t.text)
	}
	t.text = t.text[:0]
}

func (t *transcript) stopTimer() {
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
}

func (t *transcript) send() {
	t.stopTimer()
	t.endFrame()
	if len(t.frames) > 0 {
		_ = t.to.Send(t.frames) // if the host has gone, the command is being stopped
		t.frames = t.frames[:0]
	}
}

// handOver returns the frames that were not sent yet. What comes later goes to another stream, as a job's.
func (t *transcript) handOver(to Sender, job int) wire.Frames {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endFrame()
	for stream, rest := range t.partial {
		t.stream, t.text = stream, rest
		t.partial[stream] = nil
		t.endFrame()
	}
	frames := t.frames
	t.frames, t.text = nil, nil
	t.to, t.job = to, job
	t.stopTimer()
	return frames
}

// take returns what was captured since the last time, under headings.
func (t *transcript) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var b strings.Builder
	for stream, heading := range []string{"Stdout:\n", "Stderr:\n"} {
		if text := t.captures[stream].take(); text != "" {
			b.WriteString(heading + strings.TrimSuffix(text, "\n") + "\n")
		}
	}
	return b.String()
}
